# The log's lines are this run's, since they hold the trace id that went with its requests.
name: an order is paid for before it is packed
tags: [smoke]
url: http://127.0.0.1:8000/
steps:
  - click: {name: Add to cart, near: Potted fern}
  - click: Cart
  - click: Checkout
  - type: {into: Full name, text: Test Buyer}
  - type: {into: Email, text: buyer@example.com}
  - type: {into: Address, text: 1 Test Street}
  - click: Place order
  - capture: {order: {pattern: 'Order (\d+) is placed'}}
evidence:
  states: {log: "shop/shop.log", pattern: 'state=(\w+)'}
  stored: {db: "sqlite:shop/shop.db", sql: "select state from orders where id = :order"}
checks:
  - sequence: {of: states, is: [created, paid, packed]}
  - equal: [stored, {value: packed}]

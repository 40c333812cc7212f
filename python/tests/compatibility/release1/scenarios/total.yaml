# One run for each row of baskets.csv. The order is found by an address that only this run has used.
name: the total adds up
url: http://127.0.0.1:8000/
data: baskets.csv
fresh: {buyer: email}
steps:
  - click: {name: Add to cart, near: "${first}"}
  - click: {name: Add to cart, near: "${second}"}
  - click: Cart
  - click: Checkout
  - type: {into: Full name, text: Test Buyer}
  - type: {into: Email, text: "${buyer}"}
  - type: {into: Address, text: 1 Test Street}
  - capture: {shown: "#to-pay"}
  - click: Place order
  - see: is placed
evidence:
  order:
    db: sqlite:shop/shop.db
    sql: select price, discount, wrapping, paid from orders where email = :buyer
    scale: 0.01
checks:
  - equal: [shown, total, order.price]
  - sum: order.price - order.discount + order.wrapping = order.paid

# The cart takes 20% off. Does the server?
name: the coupon is honoured
url: http://127.0.0.1:8000/
steps:
  - click: {name: Add to cart, near: Stoneware mug}
  - click: Cart
  - type: {into: Coupon, text: SAVE20}
  - click: Apply
  - see: SAVE20 takes 20% off
  - capture: {shown: "#total"}
  - click: Checkout
  - type: {into: Full name, text: Test Buyer}
  - type: {into: Email, text: buyer@example.com}
  - type: {into: Address, text: 1 Test Street}
  - click: Place order
  - see: is placed
evidence:
  order: {api: POST /api/orders, path: $.number}
  billed: {api: POST /api/orders, path: $.total}
  stored:
    db: sqlite:shop/shop.db
    sql: select paid from orders where id = :order
    scale: 0.01 # The shop keeps cents.
checks:
  - equal: [shown, billed, stored]

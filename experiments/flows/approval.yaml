name: a customer writes a review, a guest is refused, and the manager approves
url: /catalogue/bread-knife_4/reviews/add/
fresh: {title: word}
steps:
  - type: {into: Title, text: "${title}"}
  - click: {name: star, nth: 4}
  - type: {into: Body, text: It cuts well.}
  - click: Save review
  - as: guest
  - open: /catalogue/bread-knife_4/reviews/
  - not_see: ${title}
  - open: /dashboard/reviews/${review}/
  - see: Username
  - not_see: It cuts well
  - as: manager
  - open: /dashboard/reviews/${review}/
  - select: {from: Status, option: Approved}
  - click: Save
  - as: guest
  - open: /catalogue/bread-knife_4/reviews/
  - see: ${title}
evidence:
  review: {db: "sqlite:${worker}/db.sqlite3", sql: "select id from reviews_productreview where title = :title"}
  status: {db: "sqlite:${worker}/db.sqlite3", sql: "select status from reviews_productreview where id = :review"}
checks:
  - equal: [status, 1]

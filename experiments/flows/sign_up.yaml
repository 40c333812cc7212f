name: sign up by mail and log in
url: /user/register/
login: false
fresh: {user: word, email: email, password: uuid}
steps:
  - type: {into: Username, text: "${user}"}
  - type: {into: Email address, text: "${email}"}
  - type: {into: Email confirmation, text: "${email}"}
  - type: {into: Password, text: "${password}"}
  - click: Register
  - read: [before]
  - open: ${welcome.link}
  - see: Your account has been activated
  - type: {into: Username, text: "${user}"}
  - type: {into: Password, text: "${password}"}
  - click: Login
evidence:
  welcome: {mail: "${email}", subject: activation}
  before: {db: "sqlite:${worker}/db.sqlite3", sql: "select is_active from auth_user where email = :email"}
  logins:
    db: sqlite:${worker}/db.sqlite3
    sql: select count(last_login) from auth_user where email = :email
checks:
  - equal: [before, 0]
  - equal: [logins, 1]

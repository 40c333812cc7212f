## Settings for `domgym explore`. Flags override them, and paths start at this file's folder.
## To use an example, take the "# " off its lines. docs/reference/configuration.md explains every key.
##
## The explorer submits forms and presses Delete. Point it at a test copy of your app.

format: 1
url: "http://localhost:3000"

## An address that is not local is explored only if you declare it a test copy.
# test_copy: true

## ---- The run

## It stops at whichever limit comes first.
# time: 10m
# steps: 5000
# seed: 1
# workers: 2

## Known findings, which `--update-baseline` adds to, and noise as regular expressions.
# baseline: known.yaml
# ignore: [ResizeObserver loop]

## ---- Starting and resetting the app

## `start` runs the app. If another server has the port, the run stops, unless `reuse` is true.
## With {port} in `url` and in `start`, each worker gets a server of its own on a free port.
## `data` lists files, folders and postgres:// or mysql:// addresses. They are restored before each
## episode, and end as they were found. For other kinds of data, `reset` names a command.
## With `mail: true` and {mail_port} in `start`, hunts and scenarios read the mail that the app sends.
# app:
#   start: npm start
#   data: [db.sqlite3, uploads/]

## ---- Logging in. ${NAME} is an environment variable, and its value reaches no output.

## By steps. Controls go by the names that `domgym inspect` shows.
# login:
#   url: /login
#   steps:
#     - type: {into: Email, text: tester@example.com}
#     - type: {into: Password, text: "${APP_PASSWORD}"}
#     - click: Log in

## By a file that `domgym login` or Playwright has saved, as for single sign-on.
# storage_state: domgym-login.json

## By a header, a cookie or HTTP authentication.
# headers: {Authorization: "Bearer ${APP_TOKEN}"}
# cookies: {session: "${APP_TOKEN}"}
# http_auth: {username: tester, password: "${APP_PASSWORD}"}

## Other users, each with a login like those above (none for a guest), and what they must be refused.
# roles:
#   guest: {may_not_see: [/admin/*], may_not_change: [/api/*]}

## ---- Where it may go

## Other origins that are the app's own, such as its API.
# allow: [http://localhost:8080]

## More pages to start on, and the only paths to visit.
# start_pages: [/admin/reports]
# include: [/admin]

## Controls that it must never use, by name or address. Signing out, changing the password and
## deleting the account are avoided anyway.
# avoid: [send invoice]

## Block every request that may change data.
# read_only: true

## ---- Forms and the browser

## Values that it cannot make up, by words of the field's label.
# data:
#   coupon: [SAVE20]
#   card number: ["4242 4242 4242 4242"]

# viewport: [390, 844]
# device: Pixel 7
# locale: de-DE
# timezone: Europe/Berlin

## For a self-signed certificate.
# ignore_certificate_errors: true

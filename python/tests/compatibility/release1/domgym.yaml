format: 1
url: "http://127.0.0.1:3000"
time: 10m
steps: 6
seed: 3
workers: 1
policy: rules
rules: rules.yaml
threshold: 0.5
confirm_time: 1m
fail_on: never
baseline: known.yaml
ignore: [ResizeObserver loop]
out: run
app:
  reset: touch was-reset
  ready: /login
  timeout: 30
login:
  url: /login
  steps:
    - type: {into: Email, text: tester@example.com}
    - type: {into: Password, text: "${APP_PASSWORD}"}
    - enter: Password
    - see: Welcome
headers: {X-Token: "${APP_TOKEN}"}
cookies: {theme: "${APP_TOKEN}"}
allow: [http://localhost:8080]
start_pages: [/archive]
include: [/notes]
avoid: ["(log|sign).?(out|off)", "sync"]
read_only: true
invariants:
  - never: Fatal error
  - name: the page has a title
    holds: document.title != ""
data:
  coupon: [SAVE20]
max_steps: 3
dialogs: dismiss
viewport: [390, 844]
locale: de-DE
timezone: Europe/Berlin
ignore_certificate_errors: true

# Findings that do not fail a run. Delete an entry once its bug is fixed.
format: 1
findings:
  - id: "3256d41934e3"
    kind: "exception"
    message: "TypeError: Cannot read properties of null (reading 'save')"
    place: "/:3:51"
    note: "fixed on the next branch"
  - id: "c9af6fbd26be"
    kind: "server-error"
    message: "GET /status/500 answered 500"
    place: "GET /status/500"

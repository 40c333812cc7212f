# The sources are in CHANGELOG.md of the source distribution.
- old: {version: 5.1.1, as_of: 2022-04-08}
  new: {version: 5.2.0, as_of: 2022-04-08}
  bugs:
    - name: huge-amount
      what: A bill with a huge amount is accepted, and then the list of bills answers 500.
      source: 5.2.0, pull request 994
      silent: false
      kinds: [server-error]
      pattern: GET /[^/ ]+/($|[ ?])
      scenario:
        steps:
          - open: /demo/add
          - type: {into: what, text: Yacht}
          - type: {into: amount, text: "9000000000000000000000000000000"}
          - enter: amount
    - name: history-outlives-project
      what: A new project shows the history of a deleted one that had its name.
      source: 5.2.0, pull request 989
      silent: true
      kinds: [lost-write, stale-view]
      pattern: /history
      scenario:
        steps:
          - open: /demo/edit
          - type: {into: Private code, text: demo}
          - click: Delete project
          - click: Are you sure?
          - open: /demo
          - open: /demo/history
          - capture: {seen: {pattern: 'Project \S+ added', pick: count}}
      seen: {old: "2", new: "1"}

- old: {version: 5.2.0, as_of: 2022-04-08}
  new: {version: 6.0.0, as_of: 2023-07-14}
  bugs:
    - name: invitation-markup
      what: An invalid address in the invitation form comes back as markup in the error message.
      source: 6.0.0, pull request 1044
      silent: true
      kinds: [markup]
      pattern: /invite
      scenario:
        steps:
          - open: /demo/invite
          - type: {into: tag input, text: <b>ann</b>}
          - click: {name: Send, role: button}
          - capture: {seen: {pattern: 'The email (.*?) is not valid', pick: first}}
      seen: {old: ann, new: <b>ann</b>}
    - name: project-listed-twice
      what: The menu of other projects lists a project once for each time that its invitation link was followed.
      source: 6.0.0, pull request 1082
      silent: true
      kinds: [double-submit, stale-view]
      pattern: (?i)switch to
      scenario:
        steps:
          - open: /demo/invite
          - click: {name: demo/join, role: link}
          - open: /demo/invite
          - click: {name: demo/join, role: link}
          - open: /create
          - click: Projects
          - capture: {seen: {pattern: switch to demonstration, pick: count}}
      seen: {old: "2", new: "1"}

- old: {version: 6.0.1, as_of: 2023-07-30}
  new: {version: 6.1.0, as_of: 2023-07-30}
  bugs:
    - name: not-found-page-fails
      what: An address that does not exist answers 500 once a project has been joined.
      source: 6.1.0, pull request 1201
      silent: false
      kinds: [server-error]
      pattern: GET /(static/|(?!api/|lang/|password)[^/ ]+/(?!add|edit|export|history|invite|join|members|settle_bills|statistics)\w)
      scenario:
        steps:
          - open: /demo/invite
          - click: {name: demo/join, role: link}
          - open: /demo/bills

# The sources are in docs/releases of Django's source distribution.
- old: {version: "3.2", as_of: 2021-05-05}
  new: {version: 3.2.1, as_of: 2021-05-05}
  bugs:
    - name: search-with-one-quote
      what: Searching for a word that begins with a quotation mark answers 500.
      source: 3.2.1, ticket 32649
      silent: false
      kinds: [server-error]
      pattern: GET /admin/auth/(user|group)/($|[ ?])
      scenario:
        url: /admin/auth/user/
        steps:
          - type: {into: searchbar, text: '"maria'}
          - enter: searchbar

- old: {version: "4.1", as_of: 2022-09-06}
  new: {version: 4.1.1, as_of: 2022-09-06}
  bugs:
    - name: continue-editing-leaves
      what: On the page that adds a record, "Save and continue editing" goes to the list.
      source: 4.1.1, ticket 33893
      silent: true
      kinds: [stale-view]
      pattern: (?i)save and (continue|add)
      scenario:
        url: /admin/auth/group/add/
        steps:
          - type: {into: Name, text: Buyers}
          - click: Save and continue editing
          - capture: {seen: "#content h1"}
      seen: {old: Select group to change, new: Change group}

- old: {version: 5.2.1, as_of: 2025-06-05}
  new: {version: 5.2.2, as_of: 2025-06-05}
  bugs:
    - name: enter-does-not-save
      what: Enter in a field presses a button of the permissions chooser, and does not save the form.
      source: 5.2.2, ticket 36423
      silent: true
      kinds: [lost-write]
      pattern: /auth/(user|group)/(add|\d+/change)/
      scenario:
        url: /admin/auth/group/add/
        steps:
          - type: {into: Name, text: Buyers}
          - enter: Name
          - capture: {seen: "#content h1"}
      seen: {old: Add group, new: Select group to change}

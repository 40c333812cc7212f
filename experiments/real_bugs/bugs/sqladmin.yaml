# The sources are in CHANGELOG.md of github.com/aminalaee/sqladmin.
- old: {version: 0.9.0, as_of: 2023-02-08}
  new: {version: 0.10.0, as_of: 2023-03-16}
  bugs:
    - name: zero-is-lost
      what: A number that is edited to 0 is stored as empty.
      source: 0.10.0, pull request 445
      silent: true
      kinds: [lost-write, garbled]
      # Not any page of a book, nor a list: the new release has the next bugs there.
      pattern: (?i)copies|born|/author/(create|edit|details)
      scenario:
        url: /admin/book/edit/1
        steps:
          - type: {into: Copies, text: "0"}
          - click: Save
          - open: /admin/book/details/1
          - capture: {seen: {pattern: '(?i)copies\s*(.*?)\s*published'}}
      seen: {old: "", new: "0"}

- old: {version: 0.10.1, as_of: 2023-04-16}
  new: {version: 0.10.2, as_of: 2023-04-16}
  bugs:
    - name: one-choice-is-kept
      what: Saving a record keeps only one of the values chosen in a multiple select.
      source: 0.10.2, pull request 463
      silent: true
      kinds: [lost-write, garbled]
      # Not the list: both releases cut its search short.
      pattern: (?i)genres|/book/(create|edit|details)
      scenario:
        url: /admin/book/edit/1
        steps:
          - click: Save
          - open: /admin/book/details/1
          - capture: {seen: {selector: 'td a[href*="/genre/"]', pick: count}}
      seen: {old: "1", new: "2"}

- old: {version: 0.12.0, as_of: 2023-07-01}
  new: {version: 0.13.0, as_of: 2023-07-01}
  bugs:
    - name: search-ends-at-page-one
      what: A search counts only its first page of results, so the others cannot be reached.
      source: 0.13.0, pull request 528
      silent: true
      kinds: [paging]
      pattern: /list
      scenario:
        url: /admin/book/list
        steps:
          - type: {into: search-input, text: The}
          - click: {name: Search, role: button}
          - capture: {seen: {pattern: 'of (\d+) items'}}
      seen: {old: "10", new: "12"}
    - name: search-is-cut-short
      what: A search term is cut off at an ampersand.
      source: 0.13.0, pull request 523
      silent: true
      kinds: [garbled]
      pattern: (?i)search
      scenario:
        url: /admin/book/list
        steps:
          - type: {into: search-input, text: Salt & Smoke}
          - click: {name: Search, role: button}
          - capture: {seen: "#search-input"}
      seen: {old: Salt, new: Salt & Smoke}

- old: {version: 0.14.1, as_of: 2023-09-20}
  new: {version: 0.15.0, as_of: 2023-09-20}
  bugs:
    - name: delete-nothing
      what: Deleting the selected rows answers 500 if none is selected.
      source: 0.15.0, pull request 591
      silent: false
      kinds: [server-error]
      pattern: DELETE /admin/\w+/delete
      scenario:
        url: /admin/book/list
        steps:
          - click: Actions
          - click: Delete selected items

- old: {version: 0.20.0, as_of: 2024-10-29}
  new: {version: 0.20.1, as_of: 2024-10-29}
  bugs:
    - name: export-is-no-json
      what: The JSON export has a comma after its last record.
      source: 0.20.1, pull request 843
      silent: true
      kinds: [garbled]
      pattern: /export/json
      scenario:
        url: /admin/genre/list
        steps:
          - see: Cooking
        evidence:
          seen: {get: /admin/genre/export/json, pattern: '(\},?\])$'}
      seen: {old: "},]", new: "}]"}

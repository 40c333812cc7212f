# The source is CHANGES.rst of github.com/piccolo-orm/piccolo_admin.
- old: {version: 1.1.0, as_of: 2023-11-15}
  new: {version: 1.1.1, as_of: 2023-11-15}
  bugs:
    - name: filter-starts-at-null
      what: The filter of an optional yes-or-no column starts at Null, so any filtering hides the rows that have a value.
      source: 1.1.1
      silent: true
      kinds: [paging, stale-view]
      pattern: (?i)ticket|nullable
      scenario:
        steps:
          - open: /#/ticket/
          - click: Show filters
          - capture: {seen: 'select[name=vip]'}
      seen: {old: "Null", new: All}

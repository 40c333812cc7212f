# The source is in the release notes that the package holds.
- old: {version: 5.2.2}
  new: {version: 5.2.3}
  bugs:
    - name: field-value-vanishes
      what: The value typed for a new field is cleared when its name is changed.
      source: 5.2.3, pull request 6628
      silent: true
      kinds: [lost-write]
      pattern: (?i)field
      scenario:
        steps:
          - click: new tiddler
          - type: {into: field name, text: serve}
          - type: {into: field value, text: four}
          - type: {into: field name, text: serves}
          - click: {name: add, near: "Add a new field:"}
          # An empty field cannot be captured, so its label comes last.
          - capture: {seen: {selector: ".tc-edit-field-name, .tc-edit-field-value input", pick: last}}
      seen: {old: "serves:", new: four}

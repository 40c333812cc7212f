# The sources are in HISTORY.md of the package.
- old: {version: 8.6.5}
  new: {version: 8.6.6}
  bugs:
    - name: empty-object-menu
      what: The menu that adds to an empty object or array throws.
      source: 8.6.6, issue 969
      silent: false
      kinds: [exception]
      pattern: reading 'auto'
      scenario:
        steps:
          - click: Tree
          - click: Text
          - type: {into: {name: Text, role: textbox}, text: "{}"}
          - click: {name: Text, role: button}
          - click: Tree
          - click: {name: Click to open the actions menu, nth: 2}

- old: {version: 9.0.1}
  new: {version: 9.0.2}
  bugs:
    - name: error-markup
      what: The message of a parse error turns the markup that it quotes into elements.
      source: 9.0.2, issue 1029
      silent: true
      kinds: [markup]
      pattern: ""
      scenario:
        steps:
          - click: Tree
          - click: Text
          - type: {into: {name: Text, role: textbox}, text: <b>oops</b>}
          - capture: {seen: {selector: .jsoneditor-text-errors, pattern: '((?:<b>)?oops)'}}
      seen: {old: oops, new: <b>oops}

- old: {version: 9.5.3}
  new: {version: 9.5.4}
  bugs:
    - name: sort-invalid-text
      what: Sort and Transform throw if the text is not valid JSON.
      source: 9.5.4, issue 1364
      silent: false
      kinds: [exception]
      pattern: Parse error on line
      scenario:
        steps:
          - click: Tree
          - click: Text
          - type: {into: {name: Text, role: textbox}, text: "{oops"}
          - click: Sort contents
    - name: error-shows-tags
      what: The message of a parse error shows `<br>` in place of its line breaks.
      source: 9.5.4, issue 1363
      silent: true
      kinds: [bad-text, garbled]
      pattern: <br>
      scenario:
        steps:
          - click: Tree
          - click: Text
          - type: {into: {name: Text, role: textbox}, text: "{oops"}
          - capture: {seen: {pattern: 'on line 1:\s*(\S*?oops)'}}
      seen: {old: "<br>{oops", new: "{oops"}

- old: {version: 9.10.2}
  new: {version: 9.10.3}
  bugs:
    - name: leading-zeros
      what: A value such as 007 loses its zeros.
      source: 9.10.3, issue 1550
      silent: true
      kinds: [garbled, lost-write]
      pattern: \b0\d+\b
      scenario:
        steps:
          - type: {into: jsoneditor value string, text: "007"}
          - click: Tree
          - click: View
          - capture: {seen: {pattern: 'string\s*:\s*(\d+)'}}
      seen: {old: "7", new: "007"}

name: a ticket is stored as it was filed
url: /newticket
fresh: {word: word}
variables: {summary: "The ${word} lamp is out"}
steps:
  - type: {into: Summary, text: "${summary}"}
  - select: {from: Priority, option: critical}
  - click: Create ticket
  - see: ${summary}
  - capture:
      number: {url: '/ticket/(\d+)'}
      shown: "#ticket .summary"
evidence:
  made: {api: POST /newticket, of: location, pattern: '/ticket/(\d+)', pick: last}
  ticket:
    db: sqlite:${TRAC}/db/trac.db
    sql: select summary, priority, status from ticket where id = :made
  copies:
    db: sqlite:${TRAC}/db/trac.db
    sql: select count(*) from ticket where summary = :summary
checks:
  - equal: [number, made]
  - equal: [shown, summary, ticket.summary]
  - equal: [ticket.priority, {value: critical}]
  - equal: [copies, 1]

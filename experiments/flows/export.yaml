name: import bills, and export them all
fresh: {what: word}
steps:
  - open: /demo/edit
  - upload:
      into: {css: "input[type=file]"}
      file: bills.csv
      text: |
        what,amount,bill_type,currency,date,payer_name,payer_weight,owers
        ${what},12.34,Expense,XXX,2030-01-31,Ada,1,"Ada, Ben"
  - click: Import project
  - see: Project successfully uploaded
  - open: /demo/edit
  - click: {name: CSV, near: Bill items}
evidence:
  export: {download: "*-bills.csv"}
  imported: {db: "sqlite:${worker}/budget.db", sql: "select amount from bill where what = :what"}
  stored:
    db: sqlite:${worker}/budget.db
    sql: select what, amount, date, name as payer_name from bill join person on person.id = payer_id
checks:
  - equal: [imported, 12.34]
  - rows: [export, stored]

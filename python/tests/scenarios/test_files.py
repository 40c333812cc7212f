"""Uploads and downloads."""

import datetime
import io

import openpyxl

from support.scenarios import check, verdicts
from support.server import Response
from support.shell import assert_refused

PAGE = """<a href=/a.csv>Sheet</a> <a href=/a.xlsx target=_blank>Book</a>
<button onclick="Object.assign(document.createElement('a'), {download: 'made.json',
  href: window.URL.createObjectURL(new Blob([JSON.stringify(prices)]))}).click()">Make</button>
<table><tr><th>Name<th>Price<tr><td>Tea<td>$3.50<tr><td>Café<td>$12.00</table>
<label>Papers <input type=file multiple onchange=show(files)></label>
<input type=file hidden id=photo onchange=show(files)><button onclick=photo.click()>Add a photo</button>
<p id=out></p><script>
const prices = [{name: 'Tea', price: 3.5}, {name: 'Café', price: 12}];
async function show(files) {
  for (const file of files) out.append(`${file.name} ${file.type} ${await file.text()}. `)
}
</script>"""


def attachment(name, kind, body):
    return Response(200, body, content_type=kind, content_disposition=f"attachment; filename={name}")


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Prices of this week"])
    for row in [("Name", "Price", "Day"), ("Tea", 3.5, datetime.date(2030, 1, 2)), ("Café", 12, None)]:
        book.active.append(row)
    book.create_sheet("Other").append(["Nothing"])
    book.save(saved)
    return saved.getvalue()


def test_a_download_is_evidence(shell, serve):
    sheet = attachment("prices.csv", "text/csv", "\ufeffName;Price\r\nCafé;12\r\nTea;3.50\r\n")
    url = serve(
        {
            "/": PAGE,
            "/a.csv": sheet,
            "/a.xlsx": attachment("prices.xlsx", "application/octet-stream", workbook()),
        }
    )

    def scenario(control, evidence, *checks):
        steps = f"[capture: {{shown: {{table: Price}}}}, click: {control}]"
        return f"within: 2s\nsteps: {steps}\nevidence: {{{evidence}}}\nchecks: [{', '.join(checks)}]"

    same, named = (
        "rows: [file, shown]",
        "file: {download: '*.csv'}, name: {download: '*', of: name}, type: {download: '*', of: type}",
    )
    report = check(
        shell,
        url,
        scenario(
            "Sheet",
            named,
            same,
            "equal: [name, {value: prices.csv}]",
            "equal: [type, text/csv]",
            "count: [file.name, 2]",
            "contains: [file, 12]",
        ),
        scenario("Book", "file: {download: prices.xlsx}", same, "contains: [file.day, 2030-01-02]"),
        scenario(
            "Make",
            "file: {download: made.json}, tea: {download: made.json, path: '$[0].price'}",
            same,
            "less: [tea, 4]",
        ),
        scenario("Sheet", "file: {download: '*.csv'}", "{rows: [file, shown], ordered: true}"),
        scenario("Sheet", "file: {download: '*.pdf'}", same),
    )
    assert verdicts(report) == ["passed", "passed", "passed", "failed", "unverified"], report["stdout"]
    assert all(it["warnings"] == [] for it in report["scenarios"])
    assert 'there is "prices.csv"' in report["scenarios"][4]["message"]


def test_files_go_to_an_input_or_to_the_chooser_that_a_button_opens(shell, serve):
    (shell.folder / "a.txt").write_text("first")
    (shell.folder / "b.csv").write_text("second")
    steps = """steps:
      - upload: {into: Papers, file: [a.txt, b.csv]}
      - see: a.txt text/plain first. b.csv text/csv second
      - upload: {into: Add a photo, file: c.png, text: third}
      - see: c.png image/png third
    """
    url = serve({"/": PAGE})
    report = check(shell, url, steps)
    assert verdicts(report) == ["passed"], report["stdout"]
    (shell.folder / "b.csv").unlink()
    assert_refused(shell.run("check", "0.yaml", f"--url={url}"), 2, "b.csv")

"""Verdicts rest on evidence of this run, from every source, and each report shows it safely."""

import hashlib
import json
import shutil
import sqlite3
import xml.etree.ElementTree as ElementTree
from contextlib import closing
from pathlib import Path

import domgym
from support.actions import find
from support.apps.checkout import PAY, Checkout
from support.paths import ROOT
from support.scenarios import check, verdicts
from support.shell import Shell, demo_shop

EXAMPLES = ROOT / "examples" / "scenarios"
EVERY_SOURCE = """
url: /?notify=${callback}
within: 60s
steps:
  - capture: {shown: "#total"}
  - click: Pay
evidence:
  called: {callback: POST /paid, where: {$.id: "${order}"}, path: $.total}
  order: {api: POST /pay, path: $.id}
  billed: {api: POST /pay, path: $.total}
  fetched: {get: "/orders/${order}", path: $.total}
  logged: {log: checkout.log, path: $.total}
checks:
  - equal: [shown, billed, fetched, logged, called]
"""


def test_the_examples_catch_what_the_shops_pages_hide(shell: Shell, tmp_path: Path) -> None:
    examples = shutil.copytree(EXAMPLES, tmp_path / "scenarios", ignore=shutil.ignore_patterns("shop"))
    for file in examples.glob("*.yaml"):
        file.write_text(file.read_text() + "within: 1ms\n")

    def run(url: str) -> tuple[int, list]:
        out = f"run{len(shell.started)}"
        exit_code = shell.run("check", str(examples), f"--url={url}", f"--out={out}").returncode
        report = shell.report(out)
        pieces = {piece["id"]: piece for piece in report["evidence"]}
        cited = lambda run: {pieces[id]["name"]: pieces[id]["fields"] for id in run["evidence"]}  # noqa: E731
        return exit_code, [(run["verdict"], cited(run)) for run in report["scenarios"]]

    with demo_shop(f"--data={examples / 'shop'}") as url:
        exit_code, (states, coupon, total, _) = run(url)
    assert (exit_code, {states[0], coupon[0], total[0]}) == (1, {"failed"})
    assert states[1]["states"] == {"value": ["created", "packed"]}
    assert (coupon[1]["shown"], coupon[1]["stored"]) == ({"value": ["Total $14.40"]}, {"paid": ["18.00"]})
    assert (total[1]["order"]["price"], total[1]["order"]["paid"]) == (["78.00"], ["132.00"])

    with demo_shop(f"--data={examples / 'shop'}", "--healthy") as url:
        exit_code, runs = run(url)
    assert (exit_code, [verdict for verdict, _ in runs]) == (0, ["passed"] * 4)

    (examples / "shop" / "shop.db").unlink()
    with demo_shop(f"--data={tmp_path / 'elsewhere'}", "--healthy") as url:
        exit_code, runs = run(url)
    assert (exit_code, [verdict for verdict, _ in runs]) == (1, ["unverified"] * 4)


def test_late_evidence_is_awaited_and_tied_to_this_run(shell: Shell, checkout: Checkout) -> None:
    report = check(shell, checkout.url, EVERY_SOURCE)
    assert verdicts(report) == ["passed"], report["stdout"]
    cited = [report["pieces"][id] for id in report["scenarios"][0]["evidence"]]
    assert [(piece["source"], piece["credibility"]) for piece in cited] == [
        ("page", 1),
        ("api", 3),
        ("api", 3),
        ("log", 4),
        ("callback", 2),
    ]
    with closing(sqlite3.connect(report["out"] / "evidence.sqlite")) as store:
        stored = store.execute("select id, hash, raw from evidence").fetchall()
    assert [id for id, _, _ in stored] == list(report["pieces"])
    assert all(hashlib.sha256(raw.encode()).hexdigest() == digest for _, digest, raw in stored)


def test_an_answer_is_kept_though_the_page_leaves_without_reading_it(
    shell: Shell, checkout: Checkout
) -> None:
    checkout.html = PAY.replace("document.body.append('Paid')", "location.href = '/thanks'")
    steps = (
        "within: 1ms\nsteps: [{capture: {shown: '#total'}}, {click: Pay}]\nchecks: [{equal: [shown, it]}]\n"
    )
    sources = ["{api: POST /pay, path: $.total}", "{api: POST /pay, of: request, path: amount}", "{api: /no}"]
    report = check(shell, checkout.url, *(f"{steps}evidence: {{it: {source}}}" for source in sources))
    assert verdicts(report) == ["passed", "unverified", "unverified"]
    assert "no source is better than the page" in report["scenarios"][1]["message"]
    suite = ElementTree.parse(report["out"] / "junit.xml").getroot()
    assert (report["exit"], suite.get("tests"), suite.get("errors")) == (1, "3", "2")


def test_the_trace_id_and_the_login_go_to_no_other_origin(shell: Shell, checkout: Checkout) -> None:
    with Checkout(shell.folder) as other:
        checkout.html = f"<img src='{other.url}picture'>{PAY}"
        evidence = (
            f"evidence: {{it: {{get: '{other.url}orders/1', of: status}}}}\nchecks: [{{equal: [it, 401]}}]"
        )
        report = check(shell, checkout.url, f"trace_header: traceparent\nsteps: [{{click: Pay}}]\n{evidence}")
    trace = report["scenarios"][0]["variables"]["trace"]
    assert verdicts(report) == ["passed"]
    assert {request.headers["traceparent"][:35] for request in checkout.requests} == {f"00-{trace}"}
    assert [request.headers["traceparent"] for request in other.requests] == [None, None]


def test_secrets_reach_no_output_and_the_apps_text_stays_text(shell: Shell, checkout: Checkout) -> None:
    markup = "&lt;img src=x onerror=\"document.title='run'\"&gt;&lt;/pre&gt;]]&gt;\x1b[2J"
    fields = "<input title=Code oninput='total.append(this.value)'><input title=Pin type=password>"
    checkout.html = PAY.replace("1.299,00 €", markup) + fields
    scenario = """
        within: 1ms
        steps:
          - type: {into: Code, text: "${VOUCHER}"}
          - type: {into: Pin, text: typed-in-the-clear}
          - capture: {shown: "#total"}
          - click: Pay
        evidence:
          token: {api: POST /pay, path: $.token}
          stored: {db: "postgres://ann:pw-in-the-address@127.0.0.1:1/shop", sql: "select :token"}
        checks: [{equal: [shown, token]}, {equal: [shown, stored]}]
    """
    report = check(shell, checkout.url, scenario, VOUCHER="voucher-from-outside")
    files = [path for folder in [report["out"], shell.folder / "domgym-runs"] for path in folder.rglob("*.*")]
    everything = report["stdout"].encode() + b"".join(path.read_bytes() for path in files)
    secrets = [b"voucher-from", b"typed-in-the", b"pw-in-the", b"t0ken-of", b"cookie-0f"]
    assert [secret for secret in secrets if secret in everything] == []
    assert "\x1b" not in report["stdout"]
    assert "onerror" in ElementTree.parse(report["out"] / "junit.xml").find(".//failure").get("message")

    with domgym.ExploreEnv((report["out"] / "report.html").as_uri()) as env:
        env.reset(seed=1)
        assert "<img src=x onerror" in env.view()["page"]["text"]
        env.step(find(env, 'click link "e2"'))
        page = env.view()["page"]
    assert (page["title"], page["url"][-3:]) == ("1 failed · domgym check", "#e2")
    assert page["scroll"]["top"] > 0


def test_a_secret_is_compared_as_itself(shell: Shell, checkout: Checkout) -> None:
    checkout.html = "<p id=user>ann-the-buyer</p>"
    same = """
        setup: echo $trace user=$ANN >> checkout.log
        steps: [{see: "${ANN}"}, {capture: {shown: "#user"}}]
        evidence: {logged: {log: checkout.log, pattern: user=(.*)}}
        checks: [{equal: [shown, logged]}]
    """
    other = "timeout: 1ms\nsteps: [{see: '${ANN}'}, {see: '${BO}'}]"
    report = check(shell, checkout.url, same, other, ANN="ann-the-buyer", BO="bo-the-buyer")
    assert verdicts(report) == ["passed", "failed"], report["stdout"]
    assert "the-buyer" not in (report["out"] / "report.json").read_text()


def test_a_check_is_an_invariant_of_exploring(shell: Shell, checkout: Checkout) -> None:
    checkout.total = "1399.00"
    audit = {
        "name": "what is shown is billed",
        "when": "POST /pay",
        "within": "1ms",
        "capture": {"shown": "#total"},
        "evidence": {"billed": {"api": "POST /pay", "path": "$.total"}},
        "checks": [{"equal": ["shown", "billed"]}],
    }
    (shell.folder / "domgym.yaml").write_text(json.dumps({"checks": [audit], "app": {"reset": "true"}}))
    assert shell.explore(checkout.url, steps=8).returncode == 1
    (finding,) = shell.report()["findings"]
    assert (finding["kind"], finding["confirmed"], len(finding["steps"])) == ("invariant", True, 1)
    assert 'shown is "1.299,00 €" (page), billed is 1399.00 (API)' in finding["message"]
    cited = [piece for piece in shell.report()["evidence"] if piece["id"] in finding["evidence"]]
    assert {"page", "response"} <= {piece["source"] for piece in cited}

    checkout.total = "1299"
    assert shell.run("replay", "run").returncode == 0
    (shell.folder / "domgym.yaml").write_text("seed: 1")
    assert shell.run("replay", "run").returncode == 3

"""The experiments on values that code drops or mishandles: a zero, a second choice, a sign and markup."""

import json

import pytest

from support.apps.stock import Stock
from support.reports import playwright, read_report
from support.shell import run_domgym

MESSAGES = {
    "Count": 'the saved value of "Count" is lost',
    "Shelves": 'the saved value of "Shelves" is lost',
    "Search": 'the value of "Search" comes back cut short',
    "Email": 'text typed into "Email" becomes an element of the page',
}
# Each app is the healthy twin for the other's faults.
APPS = [{"Count", "Search"}, {"Shelves", "Email"}]


@pytest.mark.long
@pytest.mark.parametrize(("own", "other"), [APPS, APPS[::-1]], ids=["count-search", "shelves-email"])
def test_each_is_confirmed_and_its_test_fails_on_the_faulty_app_alone(tmp_path, own, other):
    config, run = tmp_path / "domgym.yaml", tmp_path / "run"
    with Stock(own) as app:
        config.write_text(json.dumps({"url": app.url, "start_pages": ["/share"]}))
        run_domgym("explore", f"--config={config}", f"--out={run}", "--seed=1", "--steps=170")
    found = [(it["message"], it["confirmed"]) for it in read_report(run)["findings"]]
    assert sorted(found) == sorted((MESSAGES[field], True) for field in own)
    for name, faults, error in [("own", own, "Error: the bug is still there"), ("other", other, "")]:
        with Stock(faults) as app:
            results = playwright(run / "tests", tmp_path / name, DOMGYM_URL=app.url)
        assert [said.partition("\n")[0] for *_, said in results] == [error] * len(own)

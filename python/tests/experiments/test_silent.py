"""How the benchmark of silent faults counts findings."""

import pytest

from domgym import generator
from experiments import silent


def test_a_finding_counts_by_kind_and_record_and_one_in_a_twin_fails(
    capsys: pytest.CaptureFixture[str],
) -> None:
    app = generator.plan(1, faults=["race/search"])
    found = {
        "kind": "race",
        "url": f"/#/{app.faults[0].noun}",
        "place": "",
        "message": "m",
        "confirmed": True,
    }
    assert silent.summarize([app], [([found], [])], generator.KINDS)
    assert not silent.summarize([app], [([found], [found])], generator.KINDS)
    assert "Confirmed in a twin: 1" in capsys.readouterr().out
    others = [found | {"kind": "paging"}, found | {"url": "/help"}, found | {"confirmed": False}]
    assert not silent.summarize([app], [(others, [])], generator.KINDS)
    printed = capsys.readouterr().out
    assert "not confirmed: race/search" in printed
    assert "Confirmed, but not planted: 2" in printed

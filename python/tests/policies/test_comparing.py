"""`domgym eval --compare`: several policies, by whole hunts on one app."""

import json
import sys
from pathlib import Path

import pytest

from domgym import comparison
from domgym._intervals import Estimate
from domgym.evaluation.command import main

PAGE = "<button onclick='go()'>Go</button><script>function go() { document.title = 'Gone' }</script>"
POLICIES = """
from domgym import layout

class Waiter:
    def __init__(self, seed):
        open("seeds.txt", "a").write(f"{seed} ")

    def act(self, observation, mask):
        return layout.action_index("wait")

class Fussy:
    def __init__(self, size): ...

def broken():
    return 1 / 0

nothing = 3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(POLICIES)


class Hunts:
    """Stands in for `explore`. The rules run twice the server's lines of any other policy, and find a bug."""

    def __init__(self):
        self.made, self.interrupt_at, self.changes = [], None, {}

    def __call__(self, *, policy, seed, out, steps, **_):
        out.mkdir(parents=True)
        if len(self.made) == self.interrupt_at:
            raise KeyboardInterrupt
        self.made.append((policy if isinstance(policy, str) else "custom", seed))
        first, lines = (21, 20 + seed) if policy == "rules" else (11, 10)
        ran = f"1-4,5,{first}-{first + lines - 1}"
        bug = {"id": "abc", "kind": "exception", "message": "a|b\n\x1b[2J", "confirmed": True, "replay": ""}
        report = {
            **{"seed": seed, "steps": steps, "states": 1, "ended": "steps", "duration": {"exploring": 1.0}},
            **{"unexplored": None, "stuck_at_login": False, "settings": {}},
            "findings": [bug] if policy == "rules" else [bug | {"confirmed": False}],
            "timeline": [
                {"step": 0, "seconds": 0.0, "functions": 7, "lines": 5},
                {"step": steps, "seconds": 1.0, "functions": 9, "lines": 5 + lines},
            ],
            "coverage": {
                "files": [{"path": "app.py", "side": "server", "ran": ran, "missed": "99", "copy": False}]
            },
        } | self.changes
        (out / "report.json").write_text(json.dumps(report))
        return report


@pytest.fixture
def hunts(monkeypatch):
    monkeypatch.setattr(comparison, "explore", hunts := Hunts())
    # Drawing takes most of the time, and the test with real hunts does it.
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    return hunts


def compare(*words):
    return main(["localhost:1", "--out=out", *words])


def test_real_hunts_give_tables_a_plot_and_json(serve, capsys):
    Path("domgym.yaml").write_text(f"{{url: '{serve({'/': PAGE})}', time: 1ms, policy: random, workers: 2}}")
    words = [
        "--compare=mine.py:Waiter,rules",
        "--steps=2",
        "--seeds=1",
        "--seed=4",
        "--no-search",
        "--out=out",
    ]
    assert main(words) == 0
    table = capsys.readouterr().out
    assert "an interval needs two seeds" in table
    assert "different layouts" in table
    result = json.loads(Path("out/comparison.json").read_text())
    (waited,), (clicked,) = (policy["runs"] for policy in result["policies"])
    assert waited["coverage"] == 0 < clicked["coverage"]
    assert waited["steps"] == clicked["steps"] == 2
    assert Path("seeds.txt").read_text().endswith("4 ")
    assert Path("out/coverage.png").read_bytes().startswith(b"\x89PNG")

    assert main([*words, "--json"]) == 0
    printed = capsys.readouterr()
    assert "2 finished, 0 to make" in printed.err
    assert json.loads(printed.out) == result


def test_a_ratio_matches_a_worked_example():
    # The logarithms to base 2 are 1, 2 and 3, whose interval is 2 ± 4.303 / √3.
    ratio = Estimate.of_ratios([[(20, 10)], [(4, 0)], [(80, 10)]])
    assert (ratio.mean, ratio.low, ratio.high) == pytest.approx((4, 0.7148, 22.383), rel=1e-3)
    assert not ratio.excludes(1)
    assert ratio.excludes(0.5)


def test_both_sides_count_and_the_verdicts_are_plain(hunts, capsys):
    assert compare("--compare=random,rules,model", "--seeds=3") == 0
    printed = capsys.readouterr()
    rows = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert "| rules | 23.0 (20.5 to 25.5) | 1.92 (1.72 to 2.13) | more: the interval excludes 1 |" in rows
    assert any(row.startswith("| model") and row.endswith("the interval includes 1 |") for row in rows)
    assert "| server | 38 | 37 | 41% | 70% | 41% |" in rows
    assert r"| abc | `exception: a\|b [2J` | 0 | 3 | 0 |" in rows
    assert "pip install 'domgym[plots]'" in printed.err
    result = json.loads(Path("out/comparison.json").read_text())
    assert result["format"] == 1
    assert [policy["ratio"]["excludes_1"] for policy in result["policies"][1:]] == [True, False]

    assert compare("--compare=rules,random", "--seeds=3") == 0
    assert "less: the interval excludes 1" in capsys.readouterr().out


def test_it_goes_on_after_an_interruption_and_never_mixes_settings(hunts):
    def made(*words):
        hunts.made.clear()
        assert compare("--compare=random,mine.py:Waiter", "--seeds=2", *words) == 0
        return hunts.made

    hunts.interrupt_at = 3
    assert compare("--compare=random,mine.py:Waiter", "--seeds=2") == 130
    hunts.interrupt_at = None
    assert made() == [("random", 1)]
    assert made("--seeds=3") == [("random", 2), ("custom", 2)]
    Path("mine.py").write_text(POLICIES + "# edited")
    assert made() == [("custom", 0), ("custom", 1)]
    for other in ("--steps=7", "--no-search", "--set=max_steps=9"):
        assert len(made(other)) == 4
    assert made() == []
    Path("domgym.yaml").write_text("experiments: false")
    assert len(made()) == 4


def test_only_code_changes_the_digest_of_the_source():
    def digest():
        return comparison.source_digest({"source": ["."]}, Path("out"))

    before = digest()
    for name in ("app.sqlite3", "out/test.js", "node_modules/library.js"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("new")
    assert digest() == before
    Path("mine.py").write_text("new")
    assert digest() != before


def test_a_run_that_saw_nothing_is_not_kept(hunts, capsys):
    hunts.changes = {"unexplored": "error-page"}
    assert compare("--compare=random,rules", "--seeds=1") == 3
    assert "saw too little to be compared (error-page)" in capsys.readouterr().err
    hunts.changes = {}
    assert compare("--compare=random,rules", "--seeds=1") == 0
    assert hunts.made == [("random", 0), ("random", 0), ("rules", 0)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--compare=random", "two policies or more"),
        ("--compare=random,random", "named twice"),
        ("--compare=random,hybird", "did you mean 'hybrid'"),
        ("--compare=random,gone.onnx", "gone.onnx"),
        ("--compare=random,hybrid:gone.onnx", "gone.onnx"),
        ("--compare=random,rules:gone.yaml", "gone.yaml"),
        ("--compare=random,gone.py:Mine", "cannot read gone.py"),
        ("--compare=random,mine.py", "names nothing in that file"),
        ("--compare=random,mine.py:Absent", "defines no 'Absent'"),
        ("--compare=random,mine.py:Fussy", "missing a required argument: 'size'"),
        ("--compare=random,mine.py:broken", "mine.py, line 15: ZeroDivisionError"),
        ("--compare=random,mine.py:nothing", "act(observation, mask)"),
        ("--compare=random,mine.py:Waiter --set=workers=2", "needs 1"),
        ("--compare=random,rules --steps=5 --time=5s", "both steps and time"),
        ("--compare=random,rules --steps=0", "steps"),
        ("--compare=random,rules --time=soon", "is not a time"),
        ("--compare=random,rules --seeds=0", "seeds is 0"),
        ("--compare=random,rules --set=max_stepz=1", "max_stepz"),
        ("--compare=random,rules --set=model=explorer", "cannot be set for every policy"),
        ("--compare=random,rules --set=seed=1", "a flag of its own"),
        ("--compare=random,rules --task=click-test", "--task does not go with --compare"),
        ("--compare=random,rules localhost:2", "takes one app"),
        ("--steps=5", "--steps needs --compare"),
    ],
)
def test_bad_input_is_refused_before_any_run(words, message, silent_url, capsys):
    assert main([silent_url, "--out=out", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().glob("out/runs/*/*"))

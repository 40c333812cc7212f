"""The benchmarks of sturdiness can fail: their judges are shown what is wrong, and must say so."""

import contextlib

import pytest

import domgym
from experiments import referee, robustness, settling
from experiments.walking import own_browser


def page(text, notices=(), buttons=()):
    controls = [{"role": "button", "name": name, "value": "", "context": "", "flags": []} for name in buttons]
    return {"url": "/", "text": text, "notices": list(notices), "errors": [], "controls": controls}


@pytest.mark.parametrize(
    ("pages", "verdict"),
    [
        ([page("List Saved", ["Saved"]), page("List"), page("List")], "toast"),
        ([page("At 10:01"), page("At 10:03"), page("At 10:05")], "itself"),
        ([page("List Loading"), page("List"), page("List")], "early"),
        ([page("List"), page("List milk"), page("List milk")], "early"),
        ([page("At 10:01 List"), page("At 10:03 List milk"), page("At 10:05 List milk")], "early"),
        ([page("List"), page("List", buttons=["Undo"]), page("List", buttons=["Undo"])], "early"),
    ],
)
def test_only_toasts_and_clocks_are_excused(pages, verdict):
    assert settling.verdict_on(*pages)[0] == verdict


def test_the_confidence_bound_is_the_exact_one():
    assert settling.least_rate(300, 300) == pytest.approx(0.05 ** (1 / 300), abs=1e-6)
    assert settling.least_rate(0, 0) == 0


def test_the_referee_expects_what_is_enabled_uncovered_and_in_scope(tmp_path):
    file = tmp_path / "page.html"
    file.write_text(
        """<button>Near</button><button disabled>Off</button><a href="http://localhost/">Away</a>
        <button>Sign out</button><div style="position:relative"><button>Under</button>
        <div style="position:absolute;inset:0"></div></div>
        <div style="height:3000px"></div><input title=Far>"""
    )
    with contextlib.closing(domgym.ExploreEnv(file.as_uri(), browser_args=[referee.BROWSER_FLAG])) as env:
        env.reset(seed=1)
        expected = referee.expected_controls(own_browser(), file.as_uri(), robustness.AVOIDED)
    assert sorted(control.name for control in expected) == ["Far", "Near"]

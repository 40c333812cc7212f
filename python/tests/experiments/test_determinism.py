"""Replays repeat, and the experiment that says so can tell when they do not."""

import itertools

import domgym
from experiments.determinism import judge, main


def test_replays_of_some_tasks_are_identical(capsys):
    assert main(["click-checkboxes", "use-autocomplete", "email-inbox", "--replays", "3"]) == 0
    assert capsys.readouterr().out.count("3 of 3 identical") == 3


def test_a_server_that_remembers_is_caught(serve):
    visits = itertools.count()
    with domgym.ExploreEnv(serve({"/": lambda _: f"<button>Go</button> visitor {next(visits)}"})) as env:
        [difference] = judge(env, seed=1, steps=1, replays=1).differences
    assert difference.startswith("replay 1, after the reset: view.page.")
    assert "visitor 0" in difference

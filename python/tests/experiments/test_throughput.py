"""The throughput benchmark's arithmetic and ordering. Nothing here depends on speed."""

import itertools
import random

import pytest

from experiments.throughput import phases
from experiments.throughput.__main__ import main
from experiments.throughput.messages import BenchmarkError, Move, Problem, Sample
from experiments.throughput.ordering import alternate, balanced, batches
from experiments.throughput.results import Results, Turn, geometric_mean, percentile
from experiments.throughput.tables import figure, report
from experiments.throughput.targets import targets

SETUP = {"command": "bench", "date": "2030-01-01", "hardware": "2 cores", "versions": {"domgym": "1"}}


def turn(suite, subject, contender, steps, seconds=1.0, own=0.1, rest=0.9, load=0.0, memory=None, envs=1):
    return Turn(suite, subject, contender, envs, Sample(steps, seconds), own, rest, load, memory)


def target(turns, title):
    return next(found for found in targets(Results(SETUP, turns)) if found.title == title)


def test_percentiles_go_by_nearest_rank():
    values = list(range(200, 0, -1))
    assert [percentile(values, percent) for percent in (50, 99)] == [100, 198]
    assert percentile([3, 9, 1], 99) == 9
    assert percentile([], 50) is None


def test_a_geometric_mean_leaves_nothing_out():
    assert geometric_mean([2, 8]) == pytest.approx(4)
    assert geometric_mean([2, 0]) == 0
    assert geometric_mean([2, None]) is None


def test_a_speedup_pools_the_rounds_and_takes_the_faster_rival():
    turns = [
        turn("miniwob", "a", "us", 300),
        turn("miniwob", "a", "us", 1000, seconds=3),
        turn("miniwob", "a", "miniwob", 20),
        turn("miniwob", "a", "miniwob-full", 25),
        turn("miniwob", "b", "us", 260),
        turn("miniwob", "b", "miniwob", 40),
    ]
    found = target(turns, "One env / miniwob without screenshots")
    assert found.parts == [13, 6.5]
    assert found.value == pytest.approx(84.5**0.5)
    assert found.verdict == "met overall, but not on 1 of 2"


def test_an_app_on_which_a_side_failed_leaves_the_target_unmeasured():
    turns = [turn("apps", "a", "us", 90), turn("apps", "a", "bombadil", 1), turn("apps", "b", "bombadil", 2)]
    assert target(turns, "Real apps / Bombadil").verdict == "not measured"


def test_upper_bounds_are_met_from_below():
    turns = [turn("apps", "a", "hybrid", 9, own=1, rest=3)]
    share = target(turns, "Our process's share of CPU: real apps, hybrid")
    assert (share.value, share.verdict) == (0.25, "missed")


def test_the_first_env_pays_for_what_all_share():
    one, many = (
        turn("memory", "a", "vector", 9, memory=size, envs=n) for n, size in ((1, 3e8), (16, 1.05e9))
    )
    title = "Each of 16 envs beyond the first: MiniWoB++"
    assert (target([one, many], title).value, target([one, many], title).verdict) == (50e6, "met")
    assert target([many], title).verdict == target([one], title).verdict == "not measured"


def test_one_slower_app_is_not_hidden_by_the_mean():
    rates = [("a", "us", 80), ("a", "release-1", 10), ("b", "us", 9), ("b", "release-1", 10)]
    turns = [turn("apps", *rate) for rate in rates]
    assert target(turns, "Real apps / release 1").value == pytest.approx(7.2**0.5)
    least = target(turns, "The app that gains least / release 1")
    assert (least.value, least.verdict) == (0.9, "missed")
    turns[0].server_cpu = 0.4
    assert "| a | 80 | 8.00x | - | 5.00 ms | 40.0% | 0.00% |" in report(Results(SETUP, turns))


def test_a_rare_slow_reset_counts():
    ours, released = turn("logins", "a", "us", 0), turn("logins", "a", "release-1", 0)
    ours.sample.reset_times, released.sample.reset_times = [1, 1, 13], [10, 10, 10]
    found = target([ours, released], "Reset with a login / release 1")
    assert (found.value, found.verdict) == (pytest.approx(0.5), "missed")


def test_figures_have_three_digits_and_a_unit():
    shown = [figure(0.00123456, "ms"), figure(0.7, "%"), figure(1234.5, "x"), figure(99.97), figure(None)]
    assert shown == ["1.23 ms", "70.0%", "1,234x", "100", "-"]


def test_only_a_busy_machine_is_warned_of():
    idle, busy = (report(Results(SETUP, [turn("miniwob", "a", "us", 9, load=load)])) for load in (0.1, 1.2))
    assert "not to be trusted" in busy
    assert "not to be trusted" not in idle


@pytest.mark.parametrize("seed", range(20))
def test_every_prefix_of_balanced_episodes_has_about_the_mean_length(seed):
    lengths = random.Random(seed).choices(range(1, 7), k=48)
    ordered = balanced(lengths, int)
    assert sorted(ordered) == sorted(lengths)
    mean = sum(lengths) / len(lengths)
    assert all(abs(total - mean * count) <= 3 for count, total in enumerate(itertools.accumulate(ordered), 1))


def test_batches_hold_episodes_of_one_length():
    problems = [Problem(n, n, "", (Move("button", 0),) * length) for n, length in enumerate([1, 2, 2, 3, 1])]
    assert [[problem.number for problem in batch] for batch in batches(problems, 2)] == [[1, 2], [0, 4]]


def test_the_order_of_turns_reverses_each_round():
    assert ["".join(alternate("abc", number)) for number in range(3)] == ["abc", "cba", "abc"]


def test_each_moment_of_a_step_goes_to_the_oldest_open_command():
    log = [
        b'0 > {"id":1,"method":"Page.neverAnswered"}',
        b'11 > {"id":2,"method":"Input.dispatchMouseEvent"}',
        b'12 > {"id":3,"method":"Runtime.callFunctionOn","params":{"arguments":[{"value":"settle"}]}}',
        b'14 < {"id":2,"result":{}}',
        b'19 < {"id":3,"result":{}}',
        b'26 < {"method":"Network.loadingFinished","params":{"id":4}}',
        b'27 > {"id":4,"method":"Profiler.takePreciseCoverage"}',
        b'29 < {"id":4,"result":{}}',
    ]
    seconds = phases.divide(map(phases.parse, log), [(10, 31)])
    assert seconds == {"aim": 0, "input": 3, "settle": 5, "network": 7, "coverage": 2, "other": 0, "own": 4}


def test_a_run_that_was_cut_off_keeps_its_results(tmp_path):
    path, results = tmp_path / "run.jsonl", Results(SETUP)
    results.keep_in(path)
    results.add_turn(turn("miniwob", "a", "us", 7))
    results.add_failure("no browser")
    path.write_text(path.read_text() + '{"turn": {"sui')
    with pytest.raises(FileExistsError):
        Results(SETUP).keep_in(path)
    assert Results.load(path) == results

    path.write_text("# Notes\n")
    with pytest.raises(BenchmarkError, match="not a result of this benchmark"):
        Results.load(path)


def test_domgym_and_the_bare_loop_solve_the_same_episodes(tmp_path, capsys):
    path = tmp_path / "run.jsonl"
    words = "--suites miniwob --tasks login-user --contenders us bare --episodes 2 --envs 1 --rounds 1"
    assert main([*words.split(), "--seconds", "0.01", "--out", str(path)]) == 0
    assert "One env / bare loop" in capsys.readouterr().out
    turns = Results.load(path).turns
    assert [turn.contender for turn in turns] == ["us", "bare"]
    assert all(turn.sample.steps == 3 * len(turn.sample.reset_times) > 0 for turn in turns)

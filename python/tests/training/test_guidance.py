"""The help that a failing task gets."""

import numpy as np
import pytest

import domgym
from domgym import layout
from domgym.training import Settings
from domgym.training.actor import Actor
from domgym.training.guidance import Guidance
from domgym.training.network import Network
from domgym.training.rollout import LocalCollector
from domgym.training.states import State
from support.actions import find


def state_of(result):
    return State.of(result[0], result[-1]["action_mask"])


def test_a_failing_task_gets_guesses_about_what_sets_a_goal_apart():
    guide = Guidance(layout.get(1))
    for _ in range(20):
        assert not guide.is_needed
        guide.record(False)
    assert guide.is_needed
    with domgym.MiniWoBEnv("multi-orderings") as env:
        for seed in range(6):
            env.reset(seed=seed)
            assert guide.picks(env.view()) == []
        env.step(find(env, 'type into textbox "Year"'))
        words = env.view()["goal"].rstrip(".").split()
        picks = guide.picks(env.view())
        assert [env.describe(pick).split('"')[1] for pick in picks] == [words[2], words[6], words[9]]
        env.step(picks[2])
        env.step(find(env, 'type into textbox "Genre"'))
        assert len(guide.picks(env.view())) == 2
    for _ in range(5):
        guide.record(True)
    assert not guide.is_needed


class Order(domgym.Task):
    """Each goal has two terms of its own."""

    def __init__(self):
        self.goods = [("rice", "Oslo"), ("tea", "Lima"), ("salt", "Rome"), ("milk", "Bern")]

    def start(self, page, random):
        return "Order {} for {}".format(*self.goods.pop())

    def judge(self, page):
        return domgym.Progress()


def test_entering_a_goals_own_terms_pays_while_the_task_fails(serve):
    guide = Guidance(layout.get(2))
    with domgym.ExploreEnv(serve({"/": "<input aria-label=Item>"}), Order(), layout=2) as env:

        def typed(word):
            env.step(find(env, "type into"))
            return state_of(env.step(find(env, f'type "{word}"')))

        for _ in range(4):
            guide.begin(start := state_of(env.reset()))
        usual, own = typed("Order"), typed("rice")
    assert guide.progress(start, own) == 0
    guide.record(False)
    assert guide.progress(start, usual) == 0
    assert guide.progress(start, own) == -guide.progress(own, usual) == pytest.approx(0.15)
    guide.record(True)
    assert guide.progress(start, own) == pytest.approx(0.075)


def test_detours_give_a_lone_control_the_chance_of_many(serve):
    page = "<a href=#>Day</a>" * 30 + "<button>Earlier</button>"
    guide, random = Guidance(layout.get(2)), np.random.default_rng(0)
    with domgym.ExploreEnv(serve({"/": page}), layout=2) as env:
        state, lone = state_of(env.reset()), find(env, "click button")

    def drawn():
        return [list(some) for _ in range(500) if (some := guide.detours(state, random)) is not None]

    for _ in range(20):
        guide.record(False)
    assert 0.3 < np.mean([actions == [lone] for actions in drawn()]) < 0.7
    for _ in range(10):
        guide.record(True)
    assert drawn() == []


class Reach(domgym.Task):
    def start(self, page, random):
        return "Reach 9"

    def judge(self, page):
        return domgym.Progress(reward=1, success=True) if "Won" in page["text"] else domgym.Progress()


def test_wiping_out_a_value_and_getting_it_back_is_a_loss(serve):
    button = "<button onclick=\"shown.textContent = '{1}'\">{0}</button>".format
    page = "<p id=shown>2</p>" + button("Raise", 5) + button("Wipe", "none")
    guide = Guidance(layout.get(2))
    guide.record(False)
    with domgym.ExploreEnv(serve({"/": page}), Reach(), layout=2) as env:
        start = state_of(env.reset())
        nearer, wiped = (state_of(env.step(find(env, f'click button "{it}"'))) for it in ("Raise", "Wipe"))
    assert guide.progress(start, nearer) > 0 > guide.progress(nearer, wiped)
    assert guide.progress(wiped, nearer) == 0


def one_step(url, prepare):
    """The rollout of one step by an untrained network, whose actor has failed 20 times."""
    actor = Actor("test", Settings(tasks=["test"], env={"layout": 2}), np.random.default_rng(0))
    for _ in range(20):
        actor._guidance.record(False)
    env = domgym.ExploreEnv(url, Reach(), layout=2)
    with domgym.BrowserVectorEnv([env], "SameStep") as envs:
        collector, network = LocalCollector(envs, [actor]), Network(16, 1, layout.get(2))
        prepare(actor, collector.states[0], find(env, "click button"))
        return collector.collect(network, [1], lambda: False)[0]


def test_a_detour_that_wins_the_episode_is_worth_imitating(serve):
    def take_detour(actor, _, click):
        actor._guidance.detours = lambda *_: np.array([click])

    rollout = one_step(serve({"/": "<button onclick=\"this.textContent = 'Won'\">Go</button>"}), take_detour)
    assert rollout.samples == []
    assert [step.value for step in rollout.episodes[0].solution] == [1]


def test_the_last_step_of_a_rollout_is_paid_for_its_progress(serve):
    def allow_only(actor, state, click):
        actor._guidance.detours = lambda *_: None
        state.mask[:] = np.arange(len(state.mask)) == click

    page = '<p id=shown>2</p><button onclick="shown.textContent = 5">Raise</button>'
    [sample] = one_step(serve({"/": page}), allow_only).samples
    assert sample.reward > 0

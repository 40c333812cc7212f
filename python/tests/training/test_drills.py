"""The generated tasks."""

import pytest

import domgym
from domgym.drills import NAMES, DrillEnv
from support.actions import find


@pytest.mark.parametrize("name", NAMES)
def test_a_drill_varies_with_its_seed_and_repeats_with_it(name):
    with DrillEnv(name, layout=2) as env:

        def start(seed):
            observation, info = env.reset(seed=seed)
            assert not info["signals"]
            return env.view()["goal"], observation["elements"].tobytes()

        first = [start(seed) for seed in range(4)]
        assert len({goal for goal, _ in first}) == 4
        assert start(0) == first[0]


def test_only_the_right_answer_succeeds():
    with DrillEnv("drill-fill", layout=2) as env:

        def commit():
            _, reward, _, _, info = env.step(find(env, 'click button "Submit"'))
            return reward, info["is_success"]

        env.reset(seed=2)
        assert env.view()["goal"] == "Choose 18 for the stage."
        assert commit() == (-1, False)
        env.reset(seed=2)
        env.step(find(env, "type into slider"))
        env.step(find(env, 'type "18"'))
        assert commit() == (1, True)


def test_drills_are_evaluated_as_tasks():
    scores = domgym.evaluate("miniwob-v1", tasks=["drill-fill"], episodes=4)
    assert any(episode["success"] for episode in scores.sources[0].episodes)
    with pytest.raises(domgym.UsageError, match="no drill 'drill-fly'"):
        domgym.evaluate(tasks=["drill-fly"])


def test_an_admin_site_pays_for_the_wanted_change_and_ends_at_any_other():
    with DrillEnv("drill-admin", layout=2) as env:

        def save(*picks):
            env.reset(seed=40)
            assert env.view()["goal"] == 'In "Settings" > "Privacy", turn off "Requires approval".'
            for words in ('click button "Settings"', 'click link "Privacy"', *picks):
                env.step(find(env, words))
            _, reward, terminated, _, _ = env.step(find(env, 'click button "Save'))
            return reward, terminated

        assert save() == (0, False)
        assert save('click checkbox "Use defaults') == (0, True)
        assert save('click checkbox "Requires approval') == (1, True)

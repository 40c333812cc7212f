"""The signals that real libraries hide in their production builds, each with a healthy twin."""

import subprocess

import gymnasium
import pytest

from domgym import layout
from support.paths import ROOT

NO_OWNER = "exception: TypeError: Cannot read properties of undefined (reading '{}')".format
NOT_FOUND = "broken-link: /pricing shows the app's not-found view"
CRASHED = "server-error: POST /{} Total answered 200 with the error: {}".format
BUGS = {
    "vue": {"Owner": NO_OWNER("name"), "Pricing": NOT_FOUND},
    "angular": {"Owner": NO_OWNER("name"), "Load": NO_OWNER("mail").replace("exception", "rejection")},
    "react": {"Owner": NO_OWNER("name"), "Team": NO_OWNER("mail"), "Pricing": NOT_FOUND},
    "turbo": {
        "Owner": NO_OWNER("name"),
        "Pricing": "broken-link: GET /pricing answered 404",
        "News": "broken-link: GET /news answered 404",
    },
    "graphql": {
        "Total yoga": CRASHED("yoga", "Unexpected error."),
        "Total apollo": CRASHED("apollo", "Cannot read properties of null (reading 'total')"),
    },
}


@pytest.mark.parametrize("twin", ["broken", "healthy"])
@pytest.mark.parametrize("app", BUGS)
def test_each_click_gives_the_signal_of_its_bug_and_no_other(app, twin):
    command = ["node", ROOT / "python/tests/frameworks/serve.js", app, twin]
    signals, clicked = {}, set()
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        gymnasium.make("domgym:DomGym/Explore-v0", url=server.stdout.readline()) as env,
    ):
        assert not env.reset(seed=1)[1]["signals"]
        for slot, control in enumerate(env.unwrapped.view()["page"]["controls"]):
            info = env.step(layout.action_index("click", slot))[-1]
            clicked.add(control["name"])
            for signal in info["signals"]:
                signals.setdefault(control["name"], []).append(f"{signal['kind']}: {signal['message']}")
            env.reset(seed=1)
    assert clicked >= BUGS[app].keys()
    assert signals == {name: [bug] for name, bug in BUGS[app].items() if twin == "broken"}

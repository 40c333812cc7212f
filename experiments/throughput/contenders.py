"""Who is measured, and how each is set up."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .peers import BOMBADIL, BROWSERGYM, MINIWOB, PLAYWRIGHT, RELEASE_1, Peer

CROWD = 16
"""The envs of a batch whose memory is measured."""


@dataclass(frozen=True)
class Contender:
    """One row of a table."""

    name: str
    title: str
    player: str
    """A class in `players`, as `module.Class`."""
    options: dict[str, Any] = field(default_factory=dict)
    peer: Peer | None = None
    wide: bool = False
    """Whether it plays as many pages at once as the vector env."""
    slow: bool = False
    """Whether fixed waits or browser starts fill its time, so that it needs no warm-up but a longer turn."""
    browser: Literal["shell", "full"] = "shell"

    @property
    def is_crowd(self) -> bool:
        """Whether it plays all the apps at once."""
        return self.player == "ours_vector.Crowd"


def _by_name(*contenders: Contender) -> dict[str, Contender]:
    return {contender.name: contender for contender in contenders}


def _released(ours: Contender, name: str = "release-1") -> Contender:
    """The same player on release 1."""
    return replace(ours, name=name, title=ours.title.replace("domgym", "release 1"), peer=RELEASE_1)


_ONE = Contender("us", "domgym", "ours.Solver")
_VECTOR = Contender("vector", "domgym, `step`", "ours_vector.Solver", wide=True)
_EXPLORER = Contender("us", "domgym", "ours.Explorer")
_RESETTER = Contender("us", "domgym", "ours.Resetter")
_CROWD = Contender("vector-apps", "domgym", "ours_vector.Crowd", wide=True)
_IN_PAGE = {"input": "page"}
_MINIWOB = Contender("miniwob", "miniwob, no screenshots", "miniwob_env.Solver", peer=MINIWOB)

ON_TASKS = _by_name(
    _ONE,
    _VECTOR,
    Contender("vector-async", "domgym, `send` and `recv`", "ours_vector.Streamer", wide=True),
    Contender("us-page", "domgym, in-page input", "ours.Solver", _IN_PAGE),
    Contender("vector-page", "domgym, in-page input, `step`", "ours_vector.Solver", _IN_PAGE, wide=True),
    _released(_ONE),
    _released(_VECTOR, "vector-release-1"),
    Contender("bare", "bare protocol loop", "bare.Solver"),
    Contender("bare-vector", "bare protocol loop", "bare.Solver", wide=True),
    _MINIWOB,
    replace(_MINIWOB, name="miniwob-full", title=f"{_MINIWOB.title}, full Chromium", browser="full"),
    replace(_MINIWOB, name="miniwob-screenshots", title="miniwob", options={"screenshots": True}),
    Contender("playwright", "Playwright loop", "playwright_loop.Solver", peer=PLAYWRIGHT, slow=True),
    Contender(
        "browsergym-quick",
        "BrowserGym, delays off",
        "browsergym_env.Solver",
        {"slow_mo": 0, "pre_observation_delay": 0},
        BROWSERGYM,
        slow=True,
    ),
    Contender("browsergym", "BrowserGym", "browsergym_env.Solver", peer=BROWSERGYM, slow=True),
)

ON_APPS = _by_name(
    _EXPLORER,
    _released(_EXPLORER),
    Contender("hybrid", "domgym, hybrid policy", "ours.Explorer", {"hybrid": True}),
    Contender("playwright", "Playwright loop", "playwright_loop.Explorer", peer=PLAYWRIGHT, slow=True),
    Contender("bombadil", "Bombadil", "bombadil.Explorer", peer=BOMBADIL, slow=True),
)

WEIGHED = _by_name(
    *(ON_TASKS[name] for name in ("us", "bare", "miniwob", "playwright", "browsergym-quick")),
    replace(_VECTOR, title="domgym"),
    replace(ON_TASKS["vector-release-1"], title="release 1"),
    ON_TASKS["bare-vector"],
    _CROWD,
    _released(_CROWD, "vector-apps-release-1"),
)

SUITES = {
    "miniwob": ON_TASKS,
    "apps": ON_APPS,
    "logins": _by_name(_RESETTER, _released(_RESETTER)),
    "phases": _by_name(Contender("us", "domgym", "tapped.Player")),
    "memory": WEIGHED,
}

DOORMAN = Contender("login", "logging in", "playwright_loop.Doorman", peer=PLAYWRIGHT)
"""Not measured: it fetches the cookies with which every contender enters an app."""

NAMES = list(dict.fromkeys(name for contenders in SUITES.values() for name in contenders))

"""`DomGym/Procedural-v0` and `-v1`: small apps from a seeded generator, with planted faults."""

import json
from pathlib import Path
from typing import Any, TypedDict

from .envs import BrowserEnv, ExploreEnv
from .errors import UsageError

FIRST_DRAWN = 1_000_000
"""An env with no `number` draws its apps from here on, so those below are never trained on."""

_PAGE = Path(__file__).resolve().with_name("generator") / "index.html"
_NUMBERS = 2**32


class PlantedFault(TypedDict):
    """A bug in a generated app."""

    name: str
    """Two words that its error message holds, and no other's."""
    kind: str
    """`exception` or `rejection`."""
    where: str
    """What triggers it."""


class ProceduralEnv(BrowserEnv):
    """`DomGym/Procedural-v0` and `-v1`: lists, forms, wizards, dialogs, logins, traps and planted faults.

    The observations, the reward and the ending are those of `ExploreEnv`. It needs no server.

    Args:
        number: The app of every episode. With none, each episode draws another from its seed.
        settings: Any key of `config`.
    """

    def __init__(self, number: int | None = None, *, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__({"number": number, **settings}, {**settings, "url": address(number)}, render_mode)


def address(number: int | None = None) -> str:
    """Where a browser, or `domgym explore`, finds the app with this number."""
    if number is None:
        return _PAGE.as_uri()
    if isinstance(number, bool) or not isinstance(number, int) or not 0 <= number < _NUMBERS:
        raise UsageError(f"number is {number!r}, but must be an integer from 0 to {_NUMBERS - 1}")
    return f"{_PAGE.as_uri()}?app={number}"


def planted_faults(number: int, **settings: Any) -> list[PlantedFault]:
    """The faults of an app. The generator is asked in a browser, with these env `settings`."""
    with ExploreEnv(f"{address(number)}&faults", **settings) as env:
        env.reset()
        faults: list[PlantedFault] = json.loads(env.view()["page"]["text"])
    return faults

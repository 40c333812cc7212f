"""`domgym explore` as a function, which can also run a policy that is written in Python."""

import difflib
import json
import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _native
from .envs import as_json
from .errors import UsageError
from .layout import Layout, Observation
from .policies import POLICY_NAMES, Hybrid, Policy


class SupportsAct(Protocol):
    """A policy of your own. It need not inherit from this class."""

    def act(self, observation: Observation, mask: NDArray[np.int8], /) -> SupportsIndex:
        """Return the index of an action for which `mask` is 1."""


def explore(
    url: str | None = None,
    *,
    policy: str | os.PathLike[str] | Hybrid | SupportsAct | None = None,
    search: bool | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Explore an app as `domgym explore` does, and return the run's `report.json`.

    With one seed, the function and the command take the same steps. Findings raise nothing: they are in
    `report["findings"]`. Progress and the path of the report go to standard error. The GIL is released
    while the browser works, and any thread may call this.

    >>> import tempfile
    >>> from domgym import procedural
    >>> class Last:
    ...     def act(self, observation, mask):
    ...         return np.flatnonzero(mask)[-1]
    >>> with tempfile.TemporaryDirectory() as out:
    ...     report = explore(procedural.address(1), policy=Last(), search=False, steps=3, seed=1, out=out)
    >>> report["policy"], report["steps"]
    ('custom', 3)

    Args:
        url: The start page; by default, `url` in the configuration file. For a program, give `desktop` or
            `electron` instead.
        policy: What chooses the actions; by default, the file's `policy` or else `"hybrid"`. One of:

            - `"hybrid"`, `"rules"`, `"model"` or `"random"`.
            - The name of a shipped model, or an ONNX file. It chooses without rules.
            - A `Policy` or a `Hybrid`. Its model, rules and threshold are used, with the run's seed.
              A `Hybrid` that names no model leaves it to the settings.
            - Any other object with `act(observation, mask)`, which is called on this thread and needs
              `workers=1`. The report calls the policy `"custom"`. To resume its run, pass it again. It sees
              layout 1, as in `DomGym/Explore-v0`, whatever the file says. For another, pass `layout=2`, or
              give the object an attribute `layout` that is a `domgym.layout.Layout`.
        search: With `True`, which is the default unless the file says otherwise, the search narrows the
            mask to what is worth trying, takes some steps itself, and may double a click. With `False`,
            the policy acts alone.
        config: The configuration file; by default `./domgym.yaml`, if it is there.
        settings: Any key of that file, such as `steps`, `time`, `seed`, `out` or `login`, and the flags
            `resume`, `from_` and `update_baseline`. They override the file; `allow` and `ignore` add to it.

    Raises:
        UsageError: A setting or a file is wrong, or `act` returned no action that the mask allows.
        ModelError: `policy` names a model that cannot be used.
        BrowserError: The browser is missing, would not start, or died too often.
        AppError: The app could not be reached, or the run could not go on.

    An exception from `act` is raised as it is. After any exception, `KeyboardInterrupt` included, the
    browsers are closed, and a run that had begun has its report and can be resumed.
    """
    if "from_" in settings:
        settings["from"] = settings.pop("from_")
    implied = as_settings(policy)
    if repeated := (implied or {}).keys() & settings.keys():
        raise UsageError(f"`{min(repeated)}` is given twice: `policy` sets it too")
    if implied is None and settings.get("layout") is None:
        settings["layout"] = own_layout(policy)
    keywords = as_json({"url": url, "search": search, "config": config, **settings, **(implied or {})})
    report: dict[str, Any] = json.loads(_native.explore(keywords, None if implied else checked_act(policy)))
    return report


def own_layout(policy: object) -> int:
    """The version of the layout that a policy in Python asks for."""
    own = getattr(policy, "layout", None)
    # A policy that names no layout may well use the constants of `domgym.layout`.
    return own.version if isinstance(own, Layout) else 1


def as_settings(policy: object) -> dict[str, Any] | None:
    """The settings under which the core runs `policy` by itself, if it can."""
    if policy is None or (isinstance(policy, str) and policy in POLICY_NAMES):
        return {"policy": policy}
    if isinstance(policy, str | os.PathLike):
        near = difflib.get_close_matches(str(policy), POLICY_NAMES, cutoff=0.8)
        if near and not Path(policy).exists():
            raise UsageError(f"there is no policy {policy!r}; did you mean {near[0]!r}?")
        policy = Policy(policy)
    # A subclass may choose in its own way.
    if type(policy) is Policy:
        return {"policy": "model", "model": policy._arguments[0]}
    if type(policy) is Hybrid:
        rules, model, threshold, _ = policy._arguments
        named = {} if model is None else {"model": model}
        return {"policy": "hybrid", "rules": rules, "threshold": threshold, **named}
    return None


def checked_act(policy: Any) -> Callable[[Observation, NDArray[np.int8]], int]:
    """The policy's `act`, with an error for an answer that is no allowed action."""
    if isinstance(policy, type) or not callable(getattr(policy, "act", None)):
        raise UsageError(
            f"policy is {policy!r}, which is no name, model file or object with act(observation, mask)",
            "pass an instance, not its class" if isinstance(policy, type) else None,
        )

    def act(observation: Observation, mask: NDArray[np.int8]) -> int:
        answer = policy.act(observation, mask.copy())
        try:
            action = None if isinstance(answer, bool) else operator.index(answer)
        except TypeError:
            action = None
        if action is None or not 0 <= action < len(mask):
            fault = f"but an action is an integer from 0 to {len(mask) - 1}"
        elif not mask[action]:
            fault = "which the mask forbids"
        else:
            return action
        raise UsageError(
            f"{type(policy).__name__}.act returned {answer!r}, {fault}", "choose from numpy.flatnonzero(mask)"
        )

    return act

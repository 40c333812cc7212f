"""Compares policies by whole hunts on one app, at an equal budget and over several seeds."""

import importlib.util
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import _native, layout
from .._provenance import versions
from .._sources import as_list, program_in
from ..envs import as_json
from ..errors import AppError, UsageError
from ..exploration import explore
from .contenders import Contender
from .results import Comparison
from .runs import Run
from .store import Store, clear_run, keep_run, read_run, source_digest

__all__ = ["Comparison", "compare"]

STEPS = 300
SEEDS = 5
OUT = "domgym-runs/comparison"

_PER_POLICY = ("policy", "model", "rules")
_ONE_OFF = ("resume", "from", "from_", "update_baseline")
# A hunt ends at the first of its two limits, and the configuration file may set the other one.
_NO_LIMITS = {"steps": 10**9, "time": "7days"}

_Plain = str | int | float

_log = logging.getLogger(__name__)


def compare(
    policies: Sequence[str | os.PathLike[str]],
    url: str | None = None,
    *,
    steps: int | None = None,
    time: str | float | None = None,
    seeds: int = SEEDS,
    seed: int = 0,
    search: bool = True,
    out: str | os.PathLike[str] = OUT,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Comparison:
    """Run `explore` with each policy and each seed, one run at a time, and write the results to `out`.

    Args:
        policies: Two or more, of which the first is the baseline. Each is one of:

            - `"hybrid"`, `"rules"`, `"model"` or `"random"`, as shipped.
            - A model's name or an ONNX file, which chooses without rules.
            - `"hybrid:FILE"` with a model or a rules file of your own, or `"rules:FILE"`.
            - `"FILE.py:NAME"`: an object with `act(observation, mask)`, or a class or function that makes
              one. That gets the run's seed if it has a parameter `seed`.
        url: The start page; by default, `url` in the configuration file.
        steps: For each run; 300 unless `time` is given.
        time: For each run, in place of `steps`: seconds, or a text such as `"2m"`.
        seeds: How many runs each policy gets.
        seed: Of the first.
        search: With `False`, the policies act alone.
        out: Gets `comparison.json`, the plot and every run. Finished runs with the same settings are reused.
        config: The configuration file; by default `./domgym.yaml`, if it is there.
        settings: Any other key of that file, for every run.

    Raises:
        UsageError: A policy or a setting is wrong. `explore` has the other errors.
    """
    names, out = [os.fspath(policy) for policy in as_list(policies)], Path(out)
    budget = _budget(steps, time)
    _check(names, seeds, seed, settings)
    file = Path(config or "domgym.yaml") if config or Path("domgym.yaml").exists() else None
    in_file = _read(file)
    env = in_file["env"] | settings
    if not (url or env.get("url") or program_in(env)):
        raise UsageError("there is no app to compare on", "give its URL, or set `url` in domgym.yaml")
    app = env.get("app") or {}
    _native.require_outside_data(out, as_json({"app": app}))
    if (given_layout := settings.pop("layout", None) or env.get("layout")) is not None:
        layout.get(given_layout)
    contenders = [Contender.parse(name, given_layout, search) for name in names]
    shared = {
        "url": url,
        "config": config,
        "search": search,
        "workers": 1,
        **settings,
        **_NO_LIMITS,
        **budget,
    }
    if shared["workers"] != 1 and any(contender.definition for contender in contenders):
        raise UsageError(f"workers is {shared['workers']}, but a policy in Python needs 1")

    warnings = list(_confounders(app, contenders))
    for warning in warnings:
        _log.warning("warning: %s", warning)
    can_plot = importlib.util.find_spec("matplotlib") is not None
    if not can_plot:
        _log.warning("warning: there will be no plot, since matplotlib is not installed")
        _log.warning("hint: pip install 'domgym[plots]', and repeat the command; finished runs are kept")

    store = Store(out, {"given": shared, "file": in_file, "source": source_digest(app, out)})
    seed_list = list(range(seed, seed + seeds))
    with store.locked():
        runs = _play(store, contenders, seed_list, shared, file, next(iter(budget)))
        first = runs[names[0]][0].env
        # These are the options of a hunt. Lists and maps are left out, since they may hold secrets.
        options = {key: one for key, one in settings.items() if key not in first and isinstance(one, _Plain)}
        comparison = Comparison(
            runs,
            [contender.describe() for contender in contenders],
            {**budget, "search": search, "seeds": seed_list, **options, "env": first},
            {name: version for name, version in versions(0).items() if name != "layout"},
            warnings,
        )
        written = [out / "comparison.json"]
        written[0].write_text(comparison.to_json() + "\n", encoding="utf-8")
        # An earlier comparison's plot must not stay beside these results.
        for suffix in ("svg", "png"):
            (out / f"coverage.{suffix}").unlink(missing_ok=True)
        written += comparison.plot(out) if can_plot else []
    _log.info("Wrote %s", ", ".join(map(str, written)))
    return comparison


def _budget(steps: int | None, time: str | float | None) -> dict[str, Any]:
    if steps is not None and time is not None:
        raise UsageError("both steps and time are given, but runs can be equal in only one of them")
    return {"time": time} if time is not None else {"steps": STEPS if steps is None else steps}


def _check(names: Sequence[str], seeds: int, seed: int, settings: Mapping[str, Any]) -> None:
    if len(names) < 2:
        raise UsageError("a comparison needs two policies or more", "name the baseline first: random,hybrid")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"the policy {repeated[0]!r} is named twice")
    for name, value, least in (("seeds", seeds, 1), ("seed", seed, 0)):
        if not isinstance(value, int) or value < least:
            raise UsageError(f"{name} is {value!r}, but must be a whole number of at least {least}")
    for key in settings:
        if key in _PER_POLICY:
            raise UsageError(f"`{key}` cannot be set for every policy", "name it with one: hybrid:FILE")
        if key in _ONE_OFF:
            raise UsageError(f"`{key}` does not apply to a comparison, whose runs all start afresh")


def _confounders(app: Mapping[str, Any], contenders: Sequence[Contender]) -> Iterator[str]:
    """What can set runs apart, besides their policies."""
    if not (app.get("data") or app.get("reset")):
        yield "Neither `app.data` nor `app.reset` is set, so a run may see what earlier runs stored."
    layouts = {contender.name: contender.keywords["layout"] for contender in contenders}
    if len(set(layouts.values())) > 1:
        each = ", ".join(f"{name} has {version}" for name, version in layouts.items())
        yield f"The policies have different layouts, and so different actions: {each}."


def _read(file: Path | None) -> dict[str, Any]:
    """Its environment's settings, and its text, which has the hunt's options too."""
    if file is None:
        return {"env": {}}
    return {"env": json.loads(_native.settings_file(file)), "text": file.read_bytes().hex()}


def _play(
    store: Store,
    contenders: Sequence[Contender],
    seeds: Sequence[int],
    shared: Mapping[str, Any],
    file: Path | None,
    limit: str,
) -> dict[str, list[Run]]:
    """Make the runs that are missing, each of which must end at `limit`."""
    homes, in_file = {one.name: store.folder(one) for one in contenders}, _read(file)
    # The policies take turns at going first, so that a machine or an app that drifts favours none.
    count = len(contenders)
    plan = [(contenders[(seed + place) % count], seed) for seed in seeds for place in range(count)]
    runs = {
        (one.name, seed): run for one, seed in plan if (run := read_run(homes[one.name] / f"seed-{seed}"))
    }
    missing = [(one, seed) for one, seed in plan if (one.name, seed) not in runs]
    _log.info("Runs: %d finished, %d to make", len(runs), len(missing))
    if others := store.count() - len(runs):
        _log.info("Not used: %d in the folder with other policies, seeds, settings or code", others)
    for number, (contender, seed) in enumerate(missing, 1):
        _log.info("Run %d of %d: %s, seed %d", number, len(missing), contender.name, seed)
        folder = homes[contender.name] / f"seed-{seed}"
        clear_run(folder)
        report = explore(**shared, **contender.for_run(seed), seed=seed, out=folder)
        if cause := report["unexplored"] or (report["ended"] != limit and f"ended by {report['ended']}"):
            raise AppError(
                f"the run of {contender.name} with seed {seed} saw too little to be compared ({cause})",
                f"see {folder / 'report.html'}; the same command goes on from this run",
            )
        if _read(file) != in_file or store.folder(contender) != homes[contender.name]:
            raise UsageError(
                f"the configuration file or a file of {contender.name} changed during the comparison",
                "repeat the command",
            )
        runs[contender.name, seed] = Run.of(report, folder)
        keep_run(folder)
    return {one.name: [runs[one.name, seed] for seed in seeds] for one in contenders}

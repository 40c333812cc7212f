"""A run's `settings.json`, and what a resumed run takes from it."""

import dataclasses
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._definitions import name_of
from .._provenance import MASK, redacted, redacted_address, versions
from .._sources import is_folder, is_own
from ..envs import as_json
from ..errors import UsageError
from .settings import Settings

FILE = "settings.json"

_FORMAT = 1
_PER_CALL = ("out", "resume")
_BUDGET = ("steps", "time")
_SOURCES = ("tasks", "urls", "graphs", "procedural")
_FIXED = ("width", "layers", "start_from", "imitate")
# These may be objects, which cannot be stored.
_CODE = ("network", "bonus")
_PATHS_IN_ENV = ("storage_state",)
_ANOTHER_RUN = "start another run from this one's model, with --from and another --out"

_log = logging.getLogger(__name__)


def describe(settings: Settings) -> dict[str, Any]:
    """Every setting as plain data, with no secret in it."""
    names = (field.name for field in dataclasses.fields(settings) if field.name not in _PER_CALL)
    return {name: _stored(name, getattr(settings, name)) for name in names}


def write(settings: Settings) -> None:
    """Store the settings in the run's folder. Those of earlier calls stay, under `earlier`."""
    path, earlier = settings.out / FILE, []
    if settings.resume and (last := _read(path)):
        earlier = [*last["earlier"], {key: last[key] for key in ("settings", "versions", "folder")}]
    used = versions(settings.env.get("layout", 1), "torch")
    stored = {"settings": describe(settings), "versions": used, "folder": str(Path.cwd())}
    draft = path.with_suffix(".part")
    text = json.dumps({"format": _FORMAT, **stored, "earlier": earlier}, indent=2)
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(path)


def resumed(given: Mapping[str, Any]) -> Settings:
    """The settings of the run in `given["out"]`, with the changes that `given` may make."""
    if "out" not in given:
        raise UsageError("there is no run to resume", "give the folder of a run in --out")
    path = Path(given["out"], FILE)
    if not (stored := _read(path)):
        if (path.parent / "checkpoint.pt").exists():
            _log.warning("warning: %s is missing, so only the options of this call hold", path)
        return Settings(**given)
    kept = _with_paths_from(Path(stored["folder"]), stored["settings"])
    changes = {name: value for name, value in given.items() if name not in (*_SOURCES, *_FIXED, "env")}
    if any(name in given for name in _BUDGET):
        changes = dict.fromkeys(_BUDGET) | changes
    _check_same_run(kept, given)
    objects = {name_of(task): task for task in given.get("tasks", ()) if not isinstance(task, str | Path)}
    changes["tasks"] = [objects.get(task, task) for task in kept["tasks"]]
    code = [*changes["tasks"], *({**kept, **changes}.get(name) for name in _CODE)]
    code.append({**kept["env"], **given.get("env", {})}.get("state"))
    if absent := [it for it in code if isinstance(it, str) and it.startswith("<")]:
        raise UsageError(f"the run used the object {absent[0]}, which was not stored", "give it again")

    addresses = {_address(url): url for url in given.get("urls", ())}
    urls = [addresses.get(url, url) for url in kept["urls"]]
    env = dict(given.get("env", {}))
    if isinstance(env.get("reward"), Mapping):
        env["reward"] = kept["env"].get("reward", {}) | dict(env["reward"])
    lacking = [
        key for key in stored["settings"]["env"] if key not in env and MASK in json.dumps(kept["env"][key])
    ]
    lacking += ["the address"] * any(MASK in url for url in urls)
    if lacking:
        raise UsageError(
            f"the run used {', '.join(lacking)}, which may hold a secret and was not stored",
            "give it again as in the first call, with the same URL, --config or --set",
        )
    settings = Settings(**{**kept, **changes, "urls": urls, "env": kept["env"] | env})
    for name, value in describe(settings).items():
        if name not in (*_BUDGET, *_SOURCES, *_FIXED) and value != kept.get(name, value):
            _log.info("%s changes from %s to %s", name, json.dumps(kept[name]), json.dumps(value))
    return settings


def _check_same_run(kept: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    def entries(name: str, value: Any) -> set[str]:
        values = value if isinstance(value, list) else [value] * bool(value)
        is_path = name in ("graphs", "imitate", "start_from", "tasks")
        return {str(Path(one).resolve() if is_path and Path(one).exists() else one) for one in values}

    for name in given.keys() & {*_SOURCES, *_FIXED}:
        value = _stored(name, given[name])
        if not entries(name, value) <= entries(name, kept[name]):
            was, now = (json.dumps(one) for one in (kept[name], value))
            raise UsageError(f"the run has {name} {was}, so it cannot go on with {now}", _ANOTHER_RUN)


def _stored(name: str, value: Any) -> Any:
    if name == "env":
        return redacted(value)
    if name in _CODE:
        return None if value is None else name_of(value)
    if name == "tasks":
        value = [name_of(task) if is_own(task) else task for task in value]
    plain = json.loads(as_json({name: value}))[name]
    return [_address(url) for url in plain] if name == "urls" else plain


def _address(url: str) -> str:
    """It shows that a password was left out."""
    shown = redacted_address(url)
    return shown if shown == url or MASK in shown else f"{shown} {MASK}"


def _with_paths_from(folder: Path, kept: Mapping[str, Any]) -> dict[str, Any]:
    """Relative paths mean what they meant in the `folder` of the last call, if that is still there."""

    def located(path: str | None) -> str | None:
        is_moved = path is not None and folder != Path.cwd() and (folder / path).exists()
        return str(folder / path) if path is not None and is_moved else path

    def with_file(name: str | None) -> str | None:
        file, found, defined = (name or "").rpartition(".py:")
        return f"{located(file + '.py')}:{defined}" if found else name

    lists = {name: [located(path) for path in kept[name]] for name in ("graphs", "imitate")}
    lists["tasks"] = [located(it) if is_folder(it, folder) else with_file(it) for it in kept["tasks"]]
    paths = {name: located(kept[name]) for name in ("rules", "start_from")}
    paths |= {name: with_file(kept.get(name)) for name in _CODE}
    env = {key: located(value) if key in _PATHS_IN_ENV else value for key, value in kept["env"].items()}
    return {**kept, **lists, **paths, "env": env}


def _read(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        stored: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] != _FORMAT:
            raise UsageError(f"{path} was made by a version of domgym with other formats", _ANOTHER_RUN)
        Settings(**stored["settings"], resume=True)
        if not (
            stored.keys() >= {"versions", "folder", "earlier"}
            and stored["settings"].keys() >= {*_SOURCES, *_FIXED, "env", "rules"}
        ):
            raise KeyError(path)
    except (json.JSONDecodeError, UnicodeError, LookupError, TypeError):
        raise UsageError(f"{path} is damaged", "delete it, and give the run's options again") from None
    return stored

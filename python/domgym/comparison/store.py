"""The folder of a comparison. Each run lies under a digest of its settings, so that none are mixed."""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import _native
from ..envs import as_json
from ..errors import UsageError
from .contenders import Contender
from .runs import Run

_FINISHED = "finished"
_CODE = (".py", ".php", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".html")
_NOT_SOURCE = ("node_modules", "site-packages", "vendor", "domgym-runs")


class Store:
    """The runs in `root` that were made with `settings`, which is plain data."""

    def __init__(self, root: Path, settings: Mapping[str, Any]) -> None:
        self._root = root
        text = json.dumps([_native.VERSION, json.loads(as_json(dict(settings)))], sort_keys=True)
        # The settings may hold a password, which a quick hash would let others guess.
        self._digest = hashlib.pbkdf2_hmac("sha256", text.encode(), b"domgym comparison 1", 100_000)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out a second comparison, which would take this one's present run for an abandoned one."""
        try:
            (self._root / "runs").mkdir(parents=True, exist_ok=True)
            lock = (self._root / "runs" / ".lock").open("w")
        except OSError as error:
            raise UsageError(f"cannot write to {self._root}: {error.strerror}") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(
                    f"another comparison is writing to {self._root}",
                    "wait for it to end, or give --out another folder",
                ) from None
            yield

    def folder(self, contender: Contender) -> Path:
        """Holds a folder for each seed."""
        digest = hashlib.sha256(self._digest + json.dumps(contender.describe()).encode()).hexdigest()
        name = re.sub(r"\W+", "-", contender.name)[-40:].strip("-")
        return self._root / "runs" / f"{name}-{digest[:12]}"

    def count(self) -> int:
        """How many finished runs there are, whatever their settings."""
        return len(list(self._root.glob(f"runs/*/*/{_FINISHED}")))


def read_run(folder: Path) -> Run | None:
    """The run in `folder`, if it is finished."""
    if not (folder / _FINISHED).exists():
        return None
    try:
        return Run.of(json.loads((folder / "report.json").read_bytes()), folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(
            f"the report in {folder} cannot be read ({error})", "delete that folder to repeat the run"
        ) from None


def clear_run(folder: Path) -> None:
    """An unfinished run begins anew: resumed, it would have had a fresh episode and a fresh policy."""
    if folder.exists():
        shutil.rmtree(folder)


def keep_run(folder: Path) -> None:
    """Mark the run as finished."""
    (folder / _FINISHED).touch()


def source_digest(app: Mapping[str, Any], out: Path) -> str:
    """Of the code in `app.source`. Other files are left out, since the app may write to them."""
    digest, entries = hashlib.sha256(), app.get("source") or []
    for entry in [entries] if isinstance(entries, str | os.PathLike) else entries:
        top = Path(app.get("folder") or "", str(entry).replace("{worker}", "0"))
        files = [top]
        for parent, folders, names in os.walk(top):
            folders[:] = [name for name in folders if _is_source(Path(parent, name), out)]
            files += [Path(parent, name) for name in names if name.endswith(_CODE)]
        for file in sorted(filter(Path.is_file, files)):
            digest.update(bytes(file.relative_to(top)) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _is_source(folder: Path, out: Path) -> bool:
    is_ours = folder.resolve() == out.resolve() or (folder / "runs" / ".lock").exists()
    return not (is_ours or folder.name.startswith(".") or folder.name in _NOT_SOURCE)

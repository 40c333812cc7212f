"""Installing the peers into the cache, and giving everyone a browser that reaches only loopback."""

import fcntl
import os
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..corpus.app import CACHE as CORPUS_CACHE
from ..corpus.app import Home
from ..corpus.tools import install_python, require, run, unpack_npm
from .messages import BenchmarkError

ROOT = Path(__file__).resolve().parents[2]
CACHE = CORPUS_CACHE.with_name("throughput")

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_LOOPBACK_ONLY = (
    "--host-resolver-rules=MAP * ~NOTFOUND,EXCLUDE 127.0.0.1,EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
)


@dataclass(frozen=True)
class Peer:
    """A package from npm, or one from PyPI or git, which gets a virtual environment of its own."""

    package: str
    version: str
    from_npm: bool = False
    from_git: bool = False
    """Whether `version` is a commit of this repository, which is then compiled."""
    needs_chromedriver: bool = False

    @property
    def home(self) -> Home:
        """Where it is, or will be, installed."""
        return Home(CACHE / "peers" / f"{self.package.rpartition('/')[2]}-{self.version}")

    @property
    def python(self) -> Path:
        """The interpreter that runs its worker."""
        return Path(sys.executable) if self.from_npm else self.home.python

    def install(self) -> None:
        """Install it, unless that is done already."""
        if self.needs_chromedriver:
            require("chromedriver", "chromium-driver")
        root = self.home.root
        root.parent.mkdir(parents=True, exist_ok=True)
        with root.with_name(f"{root.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (root / "installed").exists():
                return
            print(f"installing {self.package} {self.version}", file=sys.stderr)
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
            if self.from_npm:
                unpack_npm(self.home, f"{self.package}@{self.version}")
            elif self.from_git:
                self._build()
            else:
                install_python(self.home, f"{self.package}=={self.version}")
            (root / "installed").touch()

    def _build(self) -> None:
        require("cargo", "rustup")
        with tempfile.TemporaryDirectory(dir=self.home.root) as folder:
            archive = Path(folder) / "source.tar"
            run(require("git", "git"), "archive", "--output", archive, self.version, cwd=ROOT)
            run("tar", "-xf", archive, cwd=Path(folder))
            install_python(self.home, f"{folder}[miniwob]")


RELEASE_1 = Peer("domgym-release-1", "4f75f64", from_git=True)
MINIWOB = Peer("miniwob", "1.1.0", needs_chromedriver=True)
BROWSERGYM = Peer("browsergym-miniwob", "0.14.3")
PLAYWRIGHT = Peer("playwright", "1.66.1")
BOMBADIL = Peer("@antithesishq/bombadil", "0.7.0", from_npm=True)


def confined_browser(folder: Path, full: bool = False) -> Path:
    """Write a script that starts the browser with no way to other hosts. Not every peer takes flags."""
    names = _FULL_BROWSERS if full else (os.environ.get("DOMGYM_BROWSER", ""), *_SHELLS, *_FULL_BROWSERS)
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        raise BenchmarkError(
            "Chromium is not on PATH\nhint: on Debian, `apt-get install chromium chromium-headless-shell`"
        )
    # Some contenders tell the headless shell by its name.
    script = folder / Path(found).name
    if not script.exists():
        script.write_text(f'#!/bin/sh\nexec {shlex.join([found, *_LOOPBACK_ONLY])} "$@"\n')
        script.chmod(0o755)
    return script

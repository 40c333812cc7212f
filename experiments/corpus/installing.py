"""Installing an app into the cache, once, however many processes ask for it."""

import fcntl
import shutil
import sys

from .app import App


def is_installed(app: App) -> bool:
    """Whether the cache holds a finished installation of this version of `app`."""
    stamp = app.home.root / "installed"
    return stamp.is_file() and stamp.read_text() == _version(app)


def install(app: App) -> None:
    """Install and seed `app`, unless that is done already."""
    home = app.home
    home.root.parent.mkdir(parents=True, exist_ok=True)
    with home.root.with_name(f"{app.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(app):
            return
        print(f"installing {app.name} ({app.package})", file=sys.stderr)
        if home.root.exists():
            shutil.rmtree(home.root)
        home.seed.mkdir(parents=True)
        app.recipe.install(app)
        # Written last, so that an interrupted installation starts over.
        (home.root / "installed").write_text(_version(app))


def _version(app: App) -> str:
    day = f" as of {app.as_of}" if app.as_of else ""
    return f"{app.package}{day}, recipe {app.recipe.revision}\n"

"""The steps that recipes are made of: running programs, fetching packages and writing files."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from .app import App, CorpusError, Home

WAITRESS = "waitress==3.0.2"
"""A threaded WSGI server with keep-alive and no Nagle delay, for apps that bring no production server."""


def run(*command: str | Path, cwd: Path) -> str:
    """Run `command` to its end and return its output, which is shown only if it fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=cwd, input="", capture_output=True, text=True, check=False)
    if result.returncode != 0:
        output = tail(result.stdout + result.stderr)
        raise CorpusError(f"`{shlex.join(words)}` exited with {result.returncode}:\n{output}")
    return result.stdout


def tail(output: str) -> str:
    """The end of a program's output, where the cause of a failure usually is."""
    return "\n".join(output.splitlines()[-20:])


def require(program: str, debian_packages: str) -> str:
    """Return the path of a system program that the corpus does not install."""
    path = shutil.which(program)
    if path is None:
        raise CorpusError(f"`{program}` is not on PATH", f"on Debian, `apt-get install {debian_packages}`")
    return path


def launcher(name: str) -> str:
    """The path of a script in `launchers/`."""
    return str(Path(__file__).with_name("launchers") / f"{name}.py")


def install_app(app: App, *helpers: str) -> None:
    """Install a Python app, and the pinned `helpers` that its recipe needs."""
    wanted = [helper.partition("==")[0] for helper in helpers] if app.as_of else helpers
    install_python(app.home, app.package, *wanted, as_of=app.as_of)


def install_python(home: Home, *requirements: str, as_of: date | None = None) -> None:
    """Make `home.program` a virtual environment that holds `requirements`, none newer than `as_of`."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv:
        run(uv, "venv", "--no-project", "--python", sys.executable, home.program, cwd=home.root)
        limit = [f"--exclude-newer={as_of}T23:59:59Z"] if as_of else []
        run(uv, "pip", "install", "--python", home.python, *limit, *requirements, cwd=home.root)
    elif as_of:
        raise CorpusError("installing packages as of a date needs `uv`", "run `pip install uv`")
    else:
        run(sys.executable, "-m", "venv", home.program, cwd=home.root)
        run(home.python, "-m", "pip", "install", *requirements, cwd=home.root)


def site_packages(home: Home) -> Path:
    """Where `install_python` has put the packages."""
    (folder,) = home.program.glob("lib/python*/site-packages")
    return folder


def unpack_npm(home: Home, package: str, *paths: str) -> None:
    """Put an npm package, or only `paths` of it, into `home.program`. None of its scripts runs."""
    home.program.mkdir()
    with tempfile.TemporaryDirectory(dir=home.root) as folder:
        run(require("npm", "npm"), "pack", "--ignore-scripts", package, cwd=Path(folder))
        (archive,) = Path(folder).glob("*.tgz")
        members = [f"package/{path}" for path in paths]
        run("tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", *members, cwd=home.program)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Write each text under its path, relative to `folder`."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

"""One shop in three languages, for domgym to start and measure."""

import functools
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT

SERVERS = ROOT / "python/tests/servers"
FILES = {"python": "shop.py", "node": "shop.cts", "php": "index.php"}
URL = "http://127.0.0.1:{port}/"


def install(kind: str, folder: Path) -> dict[str, object]:
    """Put a shop into `folder/shop`, and return its `app`. The language is the first word of `kind`."""
    language, *variant = kind.split()
    (folder / "shop").mkdir(parents=True)
    shutil.copy(SERVERS / FILES[language], folder / "shop")
    (folder / "shop" / FILES[language]).with_stem("unused").write_text("print(1);\n")
    (folder / "shop" / FILES[language]).with_stem("test_shop").write_text("print(1);\n")
    if language == "python":
        python = python_with_monitoring() if "monitoring" in variant else sys.executable
        start = shlex.join([python, "shop/shop.py", "{port}", *variant])
    elif language == "node":
        shutil.copy(SERVERS / "page.mts", folder / "shop")
        flags = ["--noCheck", "--sourceMap", "--inlineSources", "--module", "nodenext", "--outDir", "dist"]
        compiler = ROOT / "node_modules/.bin/tsc"
        subprocess.run([compiler, *flags, "shop/shop.cts", "shop/page.mts"], cwd=folder, check=True)
        start = "node dist/shop.cjs {port}"
    else:
        script = "shop/index.php" if "router" in variant else "-t shop"
        start = f"PHP_CLI_SERVER_WORKERS=2 php -d display_errors=0 -S 127.0.0.1:{{port}} {script}"
    return {"start": start, "source": ["shop/"], "folder": str(folder)}


def configure(folder: Path, app: dict[str, object], **settings: object) -> None:
    (folder / "domgym.yaml").write_text(json.dumps({"url": URL, "app": app, "experiments": False} | settings))


def line_of(path: Path, comment: str) -> int:
    """The number of the line that ends with this comment."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return next(number for number, line in lines if line.endswith((f"# {comment}", f"// {comment}")))


@functools.cache
def python_with_monitoring() -> str:
    named = filter(None, (shutil.which(f"python3.{minor}") for minor in range(12, 20)))
    for python in (
        sys.executable,
        *named,
        *map(str, Path.home().glob(".pyenv/versions/3.1[2-9]*/bin/python")),
    ):
        if subprocess.run([python, "-c", "import sys; sys.monitoring"], capture_output=True).returncode == 0:
            return python
    pytest.skip("no Python 3.12 or later is installed")

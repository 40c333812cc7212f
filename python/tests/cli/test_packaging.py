"""The source distribution can be built from."""

import re
import subprocess
import sys
import tarfile
import tomllib

from support.paths import ROOT

CRATES = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
INCLUDED = re.compile(r'include_(?:str|bytes)!\(\s*"([^"]+)"\s*\)')


def test_the_source_distribution_holds_every_file_that_the_build_reads(tmp_path):
    command = [sys.executable, "-m", "maturin", "sdist", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        packed = {ROOT / name.partition("/")[2] for name in archive.getnames()}

    sources = [path for crate in CRATES for path in (ROOT / crate / "src").rglob("*.rs")]
    included = {
        (path.parent / name).resolve() for path in sources for name in INCLUDED.findall(path.read_text())
    }
    assert ROOT / "models" / "explorer.onnx" in included
    # Macros put the names of some files together, and the Python package has data of its own.
    folders = [
        *(f"{crate}/src" for crate in CRATES),
        "env/page",
        "env/layouts",
        "python/domgym",
        "python/domgym_launcher",
        "python/pytest_domgym",
    ]
    whole = {path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()}
    whole = {path for path in whole if path.suffix not in (".pyc", ".so")}
    assert (included | whole | {ROOT / "Cargo.lock", ROOT / "README.md"}) - packed == set()

"""Each language's own coverage tool, put around a corpus app."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..corpus import App
from ..corpus.app import CACHE
from ..corpus.tools import require, run, write_files
from .apps import LinesByFile, with_path

COVERAGE_PY = "coverage==7.10.7"
C8 = "c8@10.1.3"
TOOLS = CACHE / "tools"

READ_COVERAGE_PY = """\
import json, pathlib, sys
sys.path.insert(0, sys.argv[1])
import coverage
data = coverage.CoverageData(no_disk=True)
for path in pathlib.Path().glob("data.*"):
    part = coverage.CoverageData(str(path))
    part.read()
    data.update(part)
print(json.dumps({file: data.lines(file) for file in data.measured_files()}))
"""

FOR_C8 = """\
// V8 writes nothing if a signal ends the process, and c8 skips a file that gives itself another name.
process.on("SIGTERM", () => process.exit());
const { prototype } = require("node:module");
const compile = prototype._compile;
prototype._compile = function (text, ...rest) {
  return compile.call(this, text.replace(/^\\/\\/# sourceURL=/gm, "//- sourceURL="), ...rest);
};
"""

PCOV_ALONE = """\
<?php
$pcovFile = fopen(__DIR__ . '/' . uniqid(getmypid() . '-', true) . '.json', 'x');
register_shutdown_function(fn () => register_shutdown_function(
    fn () => fwrite($GLOBALS['pcovFile'], json_encode(\\pcov\\collect()))
));
\\pcov\\start();
"""


@dataclass(frozen=True)
class Tool:
    """An app that runs under a tool, and how to get the lines that it has run once it has ended."""

    name: str
    app: App
    read: Callable[[], LinesByFile]
    counts_every_line: bool = False
    """Whether comments, blank lines and brackets count as run too."""


def coverage_py(app: App, source: Path, folder: Path) -> Tool:
    """coverage.py's own data: the lines that Python traced, before its reports merge them into statements."""
    package = TOOLS / COVERAGE_PY
    if not package.exists():
        uv = shutil.which("uv", path=Path(sys.executable).parent) or require("uv", "uv")
        run(uv, "pip", "install", "--python", sys.executable, "--target", package, COVERAGE_PY, cwd=folder)
    settings = f"[run]\nsource = {source}\ndata_file = {folder}/data\nparallel = true\nsigterm = true\n"
    write_files(folder, {"settings": settings})

    def under_tool(words: list[str]) -> list[str]:
        return [words[0], "-m", "coverage", "run", f"--rcfile={folder}/settings", *words[1:]]

    def read() -> LinesByFile:
        files = json.loads(run(sys.executable, "-c", READ_COVERAGE_PY, package, cwd=folder))
        # It also lists the lines of compiled templates under their names, and then cannot report them.
        return {Path(file): set(lines) - {0} for file, lines in files.items() if file.endswith(".py")}

    return Tool(COVERAGE_PY.replace("==", ".py "), with_path(app.with_command(under_tool), package), read)


def c8(app: App, source: Path, folder: Path) -> Tool:
    """c8's report on what `NODE_V8_COVERAGE` wrote."""
    package = TOOLS / C8
    if not package.exists():
        run(require("npm", "npm"), "install", "--ignore-scripts", "--prefix", package, C8, cwd=folder)
    write_files(folder, {"preload.cjs": FOR_C8})
    variables = [f"NODE_V8_COVERAGE={folder}/v8", f"NODE_OPTIONS=--require {folder}/preload.cjs"]

    def read() -> LinesByFile:
        flags = [f"--temp-directory={folder}/v8", f"--reports-dir={folder}", "--reporter=json"]
        run(package / "node_modules/.bin/c8", "report", *flags, cwd=source)
        files = json.loads((folder / "coverage-final.json").read_text())
        return {
            Path(path): {
                file["statementMap"][key]["start"]["line"] for key, count in file["s"].items() if count
            }
            for path, file in files.items()
        }

    app = app.with_command(lambda words: ["env", *variables, *words])
    return Tool(C8.replace("@", " "), app, read, counts_every_line=True)


def pcov(app: App, source: Path, folder: Path) -> Tool:
    """pcov by itself, which writes all that it has after each request."""
    write_files(folder, {"prepend.php": PCOV_ALONE})
    flags = ["-dpcov.enabled=1", f"-dpcov.directory={source}", f"-dauto_prepend_file={folder}/prepend.php"]

    def under_tool(words: list[str]) -> list[str]:
        return [*words[: words.index("-S")], *flags, *words[words.index("-S") :]]

    def read() -> LinesByFile:
        ran: LinesByFile = {}
        for request in folder.glob("*.json"):
            for file, lines in (json.loads(request.read_text() or "{}") or {}).items():
                if not Path(file).is_relative_to(source / "vendor"):
                    ran.setdefault(Path(file), set()).update(int(line) for line in lines if lines[line] > 0)
        return ran

    return Tool("pcov alone", app.with_command(under_tool), read)


OF_LANGUAGE = {"Python": coverage_py, "Node.js": c8, "PHP": pcov}

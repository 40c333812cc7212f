"""The apps that are only files: TodoMVC, JSONEditor and SVG-Edit."""

import sys

from ..app import App, Home, Recipe
from ..tools import launcher, unpack_npm, write_files


def _command(home: Home, port: str) -> list[str]:
    return [sys.executable, "-I", launcher("serve_static"), str(home.program), port]


def _todomvc(framework: str) -> App:
    def install(app: App) -> None:
        unpack_npm(app.home, app.package, f"examples/{framework}")
        # The real file fills a side bar with links to the other examples, and a missing one is a 404.
        write_files(app.home.program, {"learn.json": "{}\n"})

    return App(
        name=f"todomvc-{framework}",
        split="train",
        package="todomvc@0.1.1",
        start_path=f"/examples/{framework}/",
        has_server=False,
        recipe=Recipe(install, _command),
    )


def _install_jsoneditor(app: App) -> None:
    unpack_npm(app.home, app.package, "dist", app.start_path.lstrip("/"))


def _install_svgedit(app: App) -> None:
    unpack_npm(app.home, app.package, "dist/editor")


TODOMVC = tuple(_todomvc(framework) for framework in ("react", "vue", "angularjs", "backbone"))

JSONEDITOR = App(
    name="jsoneditor",
    split="train",
    package="jsoneditor@10.4.3",
    start_path="/examples/03_switch_mode.html",
    has_server=False,
    recipe=Recipe(_install_jsoneditor, _command),
)

SVGEDIT = App(
    name="svgedit",
    split="test",
    package="svgedit@7.4.1",
    start_path="/dist/editor/index.html",
    has_server=False,
    recipe=Recipe(_install_svgedit, _command),
)

"""SQLAdmin: the admin of a small library. Only the benchmark of real bugs uses it."""

from ..app import App, Home, Recipe
from ..tools import install_app, launcher, run


def _install(app: App) -> None:
    install_app(app, "uvicorn==0.32.0", "itsdangerous==2.2.0")
    run(app.home.python, launcher("run_sqladmin"), "seed", cwd=app.home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_sqladmin"), port]


APP = App(
    name="sqladmin",
    split="test",
    package="sqladmin==0.20.1",
    start_path="/admin/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("library.db",),
)

"""I Hate Money: shared expenses, opened on its demonstration project."""

from ..app import App, Home, Recipe
from ..tools import WAITRESS, install_app, launcher, run


def _install(app: App) -> None:
    home = app.home
    install_app(app, WAITRESS)
    run(home.python, launcher("run_ihatemoney"), "seed", cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_ihatemoney"), port]


APP = App(
    name="ihatemoney",
    split="train",
    package="ihatemoney==7.2.1",
    start_path="/demo",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("budget.db",),
)

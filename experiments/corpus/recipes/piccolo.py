"""Piccolo Admin: its example app, a database of films."""

import shutil

from ..app import App, Home, Login, Recipe
from ..tools import install_app, launcher, run, site_packages


def _install(app: App) -> None:
    home = app.home
    # The example needs these extras for SQLite and for its second login factor.
    extras = ("piccolo[sqlite]==1.39.0", "piccolo-api[authenticator,pynacl]==1.11.0")
    install_app(app, *extras, "uvicorn==0.58.0")
    # It keeps its database and uploads beside its source, so each copy gets the source too.
    source = site_packages(home) / "piccolo_admin" / "example"
    if source.is_dir():
        shutil.move(source, home.seed / "example")
    else:
        # In earlier releases the example is one module.
        (home.seed / "example").mkdir()
        shutil.move(source.with_suffix(".py"), home.seed / "example" / "app.py")
    run(home.python, launcher("run_piccolo"), "seed", cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_piccolo"), port]


APP = App(
    name="piccolo-admin",
    split="train",
    package="piccolo-admin==1.14.0",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("example/example.sqlite", "example/example_media"),
    login=Login(
        path="/#/login",
        user_label="Username",
        password_label="Password",
        submit_label="Login",
        user="piccolo",
        password="piccolo123",
        success_text="Welcome to",
    ),
)

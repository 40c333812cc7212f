"""Roundup: its classic issue tracker, for the software of a library."""

from ..app import App, Home, Login, Recipe
from ..tools import WAITRESS, install_app, launcher, run

LOGIN = Login(
    path="/",
    user_label="__login_name",
    password_label="__login_password",
    submit_label="Login",
    user="admin",
    password="corpus-admin-1",
    success_text="Your Details",
)

SETTINGS = {
    "tracker_name": "Bookshelf",
    # The launcher adds the port.
    "tracker_web": "http://127.0.0.1/",
    "mail_domain": "example.com",
    "mail_host": "localhost",
    # Mail goes to this file instead of that host.
    "mail_debug": "/dev/null",
    # Every episode logs in, which by default is slow on purpose, and allowed three times a minute.
    "password_pbkdf2_default_rounds": "1000",
    "web_login_attempts_min": "0",
}


def _install(app: App) -> None:
    home = app.home
    install_app(app, WAITRESS)
    admin = (home.program / "bin" / "roundup-admin", "-i", home.seed)
    settings = ",".join(f"{name}={value}" for name, value in SETTINGS.items())
    run(*admin, "install", "classic", "sqlite", settings, cwd=home.root)
    run(*admin, "initialise", LOGIN.password, cwd=home.root)
    run(home.python, launcher("run_roundup"), "seed", cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_roundup"), port]


APP = App(
    name="roundup",
    split="test",
    package="roundup==2.6.0",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("db",),
    login=LOGIN,
)

"""Django's admin, with only its own users and groups. Only the benchmark of real bugs uses it."""

from ..app import App, Home, Login, Recipe
from ..tools import WAITRESS, install_app, launcher, run, write_files

LOGIN = Login(
    path="/admin/login/?next=/admin/",
    user_label="Username",
    password_label="Password",
    submit_label="Log in",
    user="admin",
    password="corpus-admin-1",
    success_text="Site administration",
)

SETTINGS = """\
from .settings import *

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"

# The default hasher is slow on purpose, and every episode logs in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""


def _install(app: App) -> None:
    home = app.home
    install_app(app, WAITRESS)
    run(home.python, "-m", "django", "startproject", "office", home.seed, cwd=home.root)
    write_files(home.seed, {"office/corpus.py": SETTINGS})
    run(home.python, launcher("run_django"), "seed", LOGIN.user, LOGIN.password, cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_django"), port]


APP = App(
    name="django-admin",
    split="test",
    package="django==5.2.8",
    start_path="/admin/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("db.sqlite3",),
    login=LOGIN,
)

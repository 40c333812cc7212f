"""Spirit: a forum for gardeners, from its own project template."""

from ..app import App, Login, Recipe
from ..tools import site_packages
from . import django_site

SETTINGS = """\
from project.settings.base import *

ST_SITE_URL = "http://127.0.0.1/"
# One switch covers logins and posts. Its limits go by the wall clock, so no replay would repeat.
ST_RATELIMIT_ENABLE = False
"""

URLS = "from project.urls import urlpatterns\n"


def _install(app: App) -> None:
    django_site.install_packages(app)
    template = site_packages(app.home) / "spirit" / "extra" / "project_template"
    django_site.start_project(app.home, f"--template={template}")
    django_site.fill_project(app, SETTINGS, URLS, "seed_spirit")


APP = App(
    name="spirit",
    split="test",
    package="django-spirit==0.14.3",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, django_site.command, revision=2),
    data=("db.sqlite3", "media"),
    login=Login(
        path="/user/login/",
        user_label="Username",
        password_label="Password",
        submit_label="Login",
        user="admin",
        password="corpus-admin-1",
        # The name in the header is all that every page shows only to a member.
        success_text="admin",
    ),
)

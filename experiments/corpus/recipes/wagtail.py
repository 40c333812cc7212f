"""Wagtail: the admin of its starter project, with articles, an image and a document."""

from ..app import App, Home, Login, Recipe
from ..tools import WAITRESS, install_app, launcher, run, write_files

LOGIN = Login(
    path="/admin/login/",
    user_label="Username",
    password_label="Password",
    submit_label="Sign in",
    user="admin",
    password="corpus-admin-1",
    success_text="Documents",
)

SETTINGS = """\
from .base import *

DEBUG = False
SECRET_KEY = "corpus"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "bakery.corpus_urls"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
WAGTAIL_ENABLE_UPDATE_CHECK = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
WAGTAILEMBEDS_FINDERS = []

# The default hasher is slow on purpose, and every episode logs in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Static files come straight from the packages, which keeps them out of every working copy.
MIDDLEWARE.insert(1, "whitenoise.middleware.WhiteNoiseMiddleware")
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600
STATIC_ROOT = None

# With DEBUG off, Django would mail the traceback of a 500 instead of logging it.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"]},
}
"""

# The starter project serves uploads only while debugging.
URLS = """\
from django.conf import settings
from django.urls import path
from django.views.static import serve

from . import urls

urlpatterns = [path("media/<path:path>", serve, {"document_root": settings.MEDIA_ROOT}), *urls.urlpatterns]
"""

# The starter project's only page type has no fields, which would leave the editor nearly empty.
MODELS = """\
from django.db import models
from wagtail.fields import RichTextField
from wagtail.models import Page


class HomePage(Page):
    pass


class ArticlePage(Page):
    date = models.DateField(null=True, blank=True)
    photo = models.ForeignKey("wagtailimages.Image", models.SET_NULL, null=True, blank=True, related_name="+")
    body = RichTextField(blank=True)

    content_panels = [*Page.content_panels, "date", "photo", "body"]
"""

ARTICLE_TEMPLATE = """\
{% extends "base.html" %}
{% load wagtailcore_tags wagtailimages_tags %}
{% block content %}<h1>{{ page.title }}</h1>{% image page.photo width-320 %}{{ page.body|richtext }}
{% endblock %}
"""


def _install(app: App) -> None:
    home = app.home
    install_app(app, WAITRESS, "whitenoise==6.11.0")
    run(home.program / "bin" / "wagtail", "start", "bakery", home.seed, cwd=home.root)
    files = {
        "bakery/settings/corpus.py": SETTINGS,
        "bakery/corpus_urls.py": URLS,
        "home/models.py": MODELS,
        "home/templates/home/article_page.html": ARTICLE_TEMPLATE,
    }
    write_files(home.seed, files)
    run(home.python, launcher("run_wagtail"), "seed", LOGIN.user, LOGIN.password, cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("run_wagtail"), port]


APP = App(
    name="wagtail",
    split="test",
    package="wagtail==8.0.1",
    start_path="/admin/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("db.sqlite3", "media"),
    login=LOGIN,
)

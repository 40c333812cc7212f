"""django CMS: a museum's site, with the add-ons that the `djangocms` command gives a project by default."""

from ..app import App, Home, Recipe
from ..tools import unpack_npm, write_files
from . import django, django_site

ADD_ONS = (
    "djangocms-alias==3.2.0",
    "djangocms-frontend==2.5.3",
    "djangocms-link==5.2.0",
    "djangocms-simple-admin-style==2.1.1",
    "djangocms-text==1.0.2",
    "djangocms-versioning==2.8.0",
    "django-filer==3.6.0",
    # Without it, the editor of code blocks comes from a CDN.
    "djangocms-static-ace==1.2.0",
)

SETTINGS = """\
import sys

from project.settings import *

COMPONENTS = '''
    accordion alert badge card carousel collapse content grid image
    jumbotron link listgroup media tabs utilities
'''
INSTALLED_APPS = [
    "djangocms_simple_admin_style",
    *INSTALLED_APPS,
    *"django.contrib.sites cms menus treebeard sekizai filer easy_thumbnails parler".split(),
    "djangocms_frontend",
    *(f"djangocms_frontend.contrib.{name}" for name in COMPONENTS.split()),
    *(f"djangocms_{name}" for name in ("text", "link", "versioning", "alias", "static_ace")),
]
MIDDLEWARE.insert(2, "django.middleware.locale.LocaleMiddleware")
MIDDLEWARE += [
    "cms.middleware.user.CurrentUserMiddleware",
    "cms.middleware.page.CurrentPageMiddleware",
    "cms.middleware.toolbar.ToolbarMiddleware",
    "cms.middleware.language.LanguageCookieMiddleware",
]
TEMPLATES[0]["DIRS"] = [BASE_DIR / "templates"]
TEMPLATES[0]["OPTIONS"]["context_processors"] += [
    "django.template.context_processors.i18n",
    "sekizai.context_processors.sekizai",
    "cms.context_processors.cms_settings",
]
STATICFILES_DIRS = [("bootstrap", f"{sys.prefix}/bootstrap/program/dist")]
SITE_ID = 1
X_FRAME_OPTIONS = "SAMEORIGIN"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
CMS_ENABLE_UPDATE_CHECK = False
CMS_TEMPLATES = [("page.html", "Page")]
"""

URLS = """\
from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("", include("filer.server.urls")),
    path("", include("cms.urls")),
]
"""

# The stock template would take this version of Bootstrap from a CDN.
BOOTSTRAP = "bootstrap@5.3.2"
TEMPLATE = """\
{% extends "bootstrap5/base.html" %}{% load static %}
{% block brand %}Harbour Museum{% endblock %}
{% block base_css %}
<link rel="stylesheet" href="{% static 'bootstrap/css/bootstrap.min.css' %}">
{% endblock %}
{% block base_js %}<script src="{% static 'bootstrap/js/bootstrap.bundle.min.js' %}"></script>{% endblock %}
"""


def _install(app: App) -> None:
    home = app.home
    django_site.install_packages(app, *ADD_ONS)
    bootstrap = Home(home.program / "bootstrap")
    bootstrap.root.mkdir()
    unpack_npm(bootstrap, BOOTSTRAP, "dist")
    django_site.start_project(home)
    write_files(home.seed, {"templates/page.html": TEMPLATE})
    # Filer keeps private uploads here.
    (home.seed / "smedia").mkdir()
    django_site.fill_project(app, SETTINGS, URLS, "seed_django_cms")


APP = App(
    name="django-cms",
    split="train",
    package="django-cms==5.1.3",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, django_site.command, revision=2),
    data=("db.sqlite3", "media", "smedia"),
    login=django.LOGIN,
)

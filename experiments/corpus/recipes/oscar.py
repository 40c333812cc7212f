"""Oscar: a shop for kitchenware, with its storefront and its dashboard."""

from ..app import App, Login, Recipe
from ..tools import write_files
from . import django_site

SETTINGS = """\
import oscar
from oscar.defaults import *
from project.settings import *

SITE_ID = 1
INSTALLED_APPS = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
MIDDLEWARE += [
    "oscar.apps.basket.middleware.BasketMiddleware",
    "django.contrib.flatpages.middleware.FlatpageFallbackMiddleware",
]
TEMPLATES[0]["DIRS"] = [BASE_DIR / "templates"]
TEMPLATES[0]["OPTIONS"]["context_processors"] += [
    "oscar.apps.search.context_processors.search_form",
    "oscar.apps.checkout.context_processors.checkout",
    "oscar.apps.communication.notifications.context_processors.notifications",
    "oscar.core.context_processors.metadata",
]
AUTHENTICATION_BACKENDS = [
    "oscar.apps.customer.auth_backends.EmailBackend",
    "django.contrib.auth.backends.ModelBackend",
]
LOGIN_REDIRECT_URL = "/accounts/"
HAYSTACK_CONNECTIONS = {
    "default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": f"{BASE_DIR}/search"}
}

OSCAR_SHOP_NAME = "Copper Pot"
OSCAR_INITIAL_ORDER_STATUS = OSCAR_INITIAL_LINE_STATUS = "New"
OSCAR_ORDER_STATUS_PIPELINE = OSCAR_LINE_STATUS_PIPELINE = {
    "New": ("Packed", "Cancelled"),
    "Packed": ("Sent", "Cancelled"),
    "Sent": (),
    "Cancelled": (),
}
"""

# Without Django's admin nothing can create a mail template, which the dashboard's editor would run.
URLS = """\
from django.apps import apps
from django.urls import include, path

urlpatterns = [
    path("i18n/", include("django.conf.urls.i18n")),
    path("", include(apps.get_app_config("oscar").urls[0])),
]
"""

TEMPLATES = {
    # Oscar asks a CDN for jQuery before it falls back on its own copy.
    "oscar/base.html": """\
{% extends "oscar/base.html" %}{% load static %}
{% block cdn_scripts %}<script src="{% static 'oscar/js/jquery/jquery.min.js' %}"></script>{% endblock %}
""",
    # Django leaves this one to the project.
    "flatpages/default.html": """\
{% extends "oscar/layout.html" %}
{% block headertext %}{{ flatpage.title }}{% endblock %}
{% block content %}{{ flatpage.content }}{% endblock %}
""",
}


def _install(app: App) -> None:
    django_site.install_packages(app, "sorl-thumbnail==12.11.0", "whoosh==2.7.4", "pycountry==26.2.16")
    django_site.start_project(app.home)
    write_files(app.home.seed / "templates", TEMPLATES)
    django_site.fill_project(app, SETTINGS, URLS, "seed_oscar")


APP = App(
    name="oscar",
    split="train",
    package="django-oscar==4.2.1",
    start_path="/catalogue/",
    has_server=True,
    recipe=Recipe(_install, django_site.command, revision=2),
    data=("db.sqlite3", "media", "search"),
    login=Login(
        path="/accounts/login/",
        user_label="login-username",
        password_label="login-password",
        submit_label="Log In",
        user="admin@example.com",
        password="corpus-admin-1",
        success_text="Dashboard",
    ),
)

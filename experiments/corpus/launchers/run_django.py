# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_django.py seed USER PASSWORD|PORT`: fill or serve the Django project in the current folder."""

import os
import sys
from pathlib import Path

import django
import waitress
from django.apps import apps
from django.contrib import admin
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

STAFF = (("Maria", "Lund"), ("Tom", "Reyes"), ("Priya", "Nair"), ("Jonas", "Weber"))


def seed(user: str, password: str) -> None:
    """Create the database, an administrator, and four people in two groups."""
    call_command("migrate")
    users = apps.get_model("auth.User").objects
    users.create_superuser(user, "admin@example.com", password)
    groups = [apps.get_model("auth.Group").objects.create(name=name) for name in ("Editors", "Support")]
    for number, (first, last) in enumerate(STAFF):
        name = first.lower()
        person = users.create_user(name, f"{name}@example.com", first_name=first, last_name=last)
        person.groups.add(groups[number % 2])


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    os.environ["DJANGO_SETTINGS_MODULE"] = "office.corpus"
    django.setup()
    if sys.argv[1] == "seed":
        seed(*sys.argv[2:])
    else:
        # The project has no site, so "View site" would be a broken link of our own making.
        admin.site.site_url = None
        waitress.serve(StaticFilesHandler(get_wsgi_application()), host="127.0.0.1", port=int(sys.argv[1]))

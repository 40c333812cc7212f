# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_site.py seed SEEDER PASSWORD|PORT [MAIL_PORT]`: fill or serve the Django project in this folder."""

import importlib
import os
import sys
from pathlib import Path

import django
import waitress
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.db import transaction


def seed(seeder: str, password: str) -> None:
    """Create the database and an administrator, and let the script `seeder` add the rest."""
    call_command("createcachetable")
    call_command("migrate")
    with transaction.atomic():
        admin = apps.get_model("auth.User").objects.create_superuser("admin", "admin@example.com", password)
        importlib.import_module(seeder).seed(admin)


def serve(port: int, mail_port: int = 0) -> None:
    """Serve the project, with its absolute links pointing at this copy."""
    settings.ST_SITE_URL = f"http://127.0.0.1:{port}/"
    if mail_port:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mail_port
    if apps.is_installed("django.contrib.sites"):
        sites = apps.get_model("sites.Site").objects
        sites.update(domain=f"127.0.0.1:{port}")
        # Django would remember an edited site after the data is restored.
        request_started.connect(lambda **_: sites.clear_cache(), weak=False)
    waitress.serve(get_wsgi_application(), host="127.0.0.1", port=port)


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    os.environ["DJANGO_SETTINGS_MODULE"] = "corpus_settings"
    django.setup()
    if sys.argv[1] == "seed":
        seed(*sys.argv[2:])
    else:
        serve(*map(int, sys.argv[1:]))

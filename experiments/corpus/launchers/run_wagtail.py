# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_wagtail.py seed USER PASSWORD|PORT`: fill or serve the Wagtail project in the current folder."""

import datetime
import io
import os
import sys
from pathlib import Path

import django
import waitress
from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from PIL import Image

ARTICLES = (
    ("Sourdough for beginners", "Feed the starter the night before, and <b>wait</b>."),
    ("Winter opening hours", "From November we open at seven."),
    ("Meet our miller", "Our rye is ground ten miles from the shop."),
    ("Easter specials", "Hot cross buns are back in March."),
)


def seed(user: str, password: str) -> None:
    """Create the database, an administrator, three published articles and a draft."""
    call_command("makemigrations", "home")
    call_command("migrate")
    admin = apps.get_model("auth.User").objects.create_superuser(user, "admin@example.com", password)

    picture = io.BytesIO()
    Image.new("RGB", (640, 400), "wheat").save(picture, "PNG")
    photo = apps.get_model("wagtailimages.Image").objects.create(
        title="Flour", file=ContentFile(picture.getvalue(), "flour.png"), width=640, height=400
    )
    prices = ContentFile(b"loaf,price\nrye,4.20\nspelt,4.80\n", "prices.csv")
    apps.get_model("wagtaildocs.Document").objects.create(title="Price list", file=prices)

    home = apps.get_model("home.HomePage").objects.get()
    for month, (title, text) in enumerate(ARTICLES, start=1):
        article = apps.get_model("home.ArticlePage")(
            title=title, date=datetime.date(2025, month, 1), photo=photo, body=f"<p>{text}</p>", live=False
        )
        home.add_child(instance=article)
        revision = article.save_revision(user=admin, log_action=True)
        if month < len(ARTICLES):
            revision.publish(user=admin)
    call_command("update_index")


def serve(port: int) -> None:
    """Serve the project, with its absolute links pointing at this copy."""
    settings.WAGTAILADMIN_BASE_URL = f"http://127.0.0.1:{port}"
    apps.get_model("wagtailcore.Site").objects.update(hostname="127.0.0.1", port=port)
    waitress.serve(get_wsgi_application(), host="127.0.0.1", port=port)


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    os.environ["DJANGO_SETTINGS_MODULE"] = "bakery.settings.corpus"
    # Wagtail would remember resized images in memory, and go on linking to them after `media` is restored.
    renditions = {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}
    settings.CACHES = {**settings.CACHES, "renditions": renditions}
    django.setup()
    if sys.argv[1] == "seed":
        seed(*sys.argv[2:])
    else:
        serve(int(sys.argv[1]))

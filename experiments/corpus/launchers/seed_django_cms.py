# mypy: disable-error-code="import-not-found, import-untyped"
"""The pages and files of the django CMS site. `run_site.py` calls `seed`."""

import io
from typing import Any

from cms.api import add_plugin, create_page
from django.apps import apps
from django.core.files.base import ContentFile
from djangocms_alias.models import Alias, AliasContent, Category
from djangocms_versioning.models import Version
from filer import models as filer
from PIL import Image

# Title, the parent's title, and text. The last one stays a draft.
PAGES = (
    ("Home", None, "Three centuries of boats, nets and <b>lighthouses</b>."),
    ("Visit", None, "We open from ten to five, except on Mondays."),
    ("Exhibitions", None, "Two galleries change every season."),
    ("The herring years", "Exhibitions", "How one fish built the town."),
    ("Winter lectures", "Exhibitions", "The speakers are still to be confirmed."),
)
QUESTIONS = (("Is there a lift?", "Yes, beside the shop."), ("May I bring a dog?", "Only into the yard."))


def seed(admin: Any) -> None:
    """Create four published pages and a draft, a reusable block, a picture and a document."""
    apps.get_model("sites.Site").objects.update(name="Harbour Museum")
    pages: dict[str | None, Any] = {None: None}
    for title, parent, text in PAGES:
        page = create_page(
            title, "page.html", "en", created_by=admin, parent=pages[parent], in_navigation=True
        )
        content = page.pagecontent_set(manager="admin_manager").get()
        area = content.rescan_placeholders()["Page Content"]
        container = _component(area, "GridContainerPlugin", None, container_type="container")
        add_plugin(area, "TextPlugin", "en", target=container, body=f"<h1>{title}</h1><p>{text}</p>")
        if title == "Visit":
            accordion = _component(area, "AccordionPlugin", container, accordion_header_type="h2")
            for question, answer in QUESTIONS:
                item = _component(area, "AccordionItemPlugin", accordion, accordion_item_header=question)
                add_plugin(area, "TextPlugin", "en", target=item, body=f"<p>{answer}</p>")
        if title != PAGES[-1][0]:
            Version.objects.get_for_content(content).publish(admin)
        page.refresh_from_db()
        pages[title] = page
    pages["Home"].set_as_homepage(admin)
    _alias(admin)
    _files(admin)


def _component(area: Any, kind: str, parent: Any, **config: str) -> Any:
    plugin = add_plugin(area, kind, "en", target=parent, config=config)
    plugin.initialize_from_form().save()
    return plugin


def _alias(admin: Any) -> None:
    alias = Alias.objects.create(category=Category.objects.create(name="Notices"))
    content = AliasContent.objects.with_user(admin).create(alias=alias, name="Address", language="en")
    add_plugin(content.placeholder, "TextPlugin", "en", body="<p>4 Quay Street, Whitby</p>")
    Version.objects.get_for_content(content).publish(admin)


def _files(admin: Any) -> None:
    folder = filer.Folder.objects.create(name="Press", owner=admin)
    picture = io.BytesIO()
    Image.new("RGB", (640, 400), "steelblue").save(picture, "PNG")
    for model, name, kind, content in (
        (filer.Image, "harbour.png", "image/png", picture.getvalue()),
        (filer.File, "prices.csv", "text/csv", b"ticket,price\nadult,8\nchild,3\n"),
    ):
        file = ContentFile(content, name)
        model.objects.create(folder=folder, owner=admin, original_filename=name, mime_type=kind, file=file)

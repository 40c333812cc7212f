"""Where the server code of each app is."""

from pathlib import Path

from .app import App
from .installing import install
from .tools import site_packages

_PACKAGES = {name: name for name in ("trac", "ihatemoney", "wagtail", "fava", "oscar", "roundup", "spirit")}
_PACKAGES |= {"piccolo-admin": "piccolo_admin", "django-cms": "cms"}
_FOLDERS = {"tiddlywiki": "boot", "dokuwiki": "usr/share/dokuwiki"}


def has_source(app: App) -> bool:
    """Whether it has a server of its own, which can be measured."""
    return app.name in _PACKAGES | _FOLDERS


def source_of(app: App) -> Path:
    """The folder of the app's own server code."""
    install(app)
    if app.name in _PACKAGES:
        return (site_packages(app.home) / _PACKAGES[app.name]).resolve()
    return (app.home.program / _FOLDERS[app.name]).resolve()

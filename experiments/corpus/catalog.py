"""The apps of the corpus, by name."""

from .app import App, CorpusError
from .recipes import (
    django_cms,
    dokuwiki,
    fava,
    ihatemoney,
    oscar,
    piccolo,
    roundup,
    spirit,
    static,
    tiddlywiki,
    trac,
    wagtail,
)

BASIC_APPS: dict[str, App] = {
    app.name: app
    for app in (
        *static.TODOMVC,
        trac.APP,
        ihatemoney.APP,
        tiddlywiki.APP,
        piccolo.APP,
        static.JSONEDITOR,
        wagtail.APP,
        dokuwiki.APP,
        fava.APP,
        static.SVGEDIT,
    )
}
"""The apps that a benchmark takes unless it is given names."""

DEEP_APPS: dict[str, App] = {app.name: app for app in (oscar.APP, django_cms.APP, roundup.APP, spirit.APP)}
"""Apps in which much of the code runs only after several steps that depend on each other."""

APPS = BASIC_APPS | DEEP_APPS


def find(name: str) -> App:
    """Return the app called `name`, or fail with the names that exist."""
    if name not in APPS:
        raise CorpusError(f"no app is called {name!r}", f"choose from {', '.join(APPS)}")
    return APPS[name]

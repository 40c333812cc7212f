"""The apps of the corpus, by name."""

from .app import App, CorpusError
from .recipes import dokuwiki, fava, ihatemoney, piccolo, static, tiddlywiki, trac, wagtail

APPS: dict[str, App] = {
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


def find(name: str) -> App:
    """Return the app called `name`, or fail with the names that exist."""
    if name not in APPS:
        raise CorpusError(f"no app is called {name!r}", f"choose from {', '.join(APPS)}")
    return APPS[name]

"""The apps of the corpus, by name."""

from .app import App, CorpusError
from .recipes import static, trac

APPS: dict[str, App] = {
    app.name: app for app in (*static.TODOMVC, trac.APP, static.JSONEDITOR, static.SVGEDIT)
}


def find(name: str) -> App:
    """Return the app called `name`, or fail with the names that exist."""
    if name not in APPS:
        raise CorpusError(f"no app is called {name!r}", f"choose from {', '.join(APPS)}")
    return APPS[name]

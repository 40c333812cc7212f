"""What the recipes of Oscar, django CMS and Spirit share: a Django project, set up to be explored."""

from ..app import App, Home
from ..tools import WAITRESS, install_app, launcher, run, write_files

HELPERS = (WAITRESS, "whitenoise==6.11.0", "django==5.2.20")

SETTINGS = """
DEBUG = False
SECRET_KEY = "corpus"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "corpus_urls"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
MEDIA_URL = "/media/"
MEDIA_ROOT = f"{BASE_DIR}/media"

# Requests write at the same time, and a transaction that has begun by reading could not wait for its turn.
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": f"{BASE_DIR}/db.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA synchronous=OFF"},
    }
}

# A cache in memory would outlive a restore of the data.
CACHES = {
    **globals().get("CACHES", {}),
    "default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "cache"},
}

# The default hasher is slow on purpose, and every episode logs in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Static files come straight from the packages, and are looked up on demand, since there are thousands.
MIDDLEWARE.insert(1, "whitenoise.middleware.WhiteNoiseMiddleware")
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = True
WHITENOISE_MAX_AGE = 3600
STATIC_ROOT = None

# With DEBUG off, Django would mail the traceback of a 500 instead of logging it.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"]},
}
"""

# Django serves uploads only while debugging.
URLS = """
from django.conf import settings
from django.urls import path
from django.views.static import serve

urlpatterns = [path("media/<path:path>", serve, {"document_root": settings.MEDIA_ROOT}), *urlpatterns]
"""


def install_packages(app: App, *helpers: str) -> None:
    """Install the app, its own `helpers`, and what serves it."""
    install_app(app, *HELPERS, *helpers)


def start_project(home: Home, *options: str) -> None:
    """Put a new project, whose package is `project`, into the seed."""
    run(home.python, "-m", "django", "startproject", *options, "project", home.seed, cwd=home.root)


def fill_project(app: App, settings: str, urls: str, seeder: str) -> None:
    """Give the project its settings, its URLs, an administrator, and the data of the launcher `seeder`."""
    home = app.home
    assert app.login is not None
    write_files(home.seed, {"corpus_settings.py": settings + SETTINGS, "corpus_urls.py": urls + URLS})
    (home.seed / "media").mkdir()
    run(home.python, launcher("run_site"), "seed", seeder, app.login.password, cwd=home.seed)


def command(home: Home, port: str) -> list[str]:
    """The command that serves a copy of the project."""
    return [str(home.python), launcher("run_site"), port]

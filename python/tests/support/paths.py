"""Where the repository, the installed command and the browser are."""

import os
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
COMMAND = Path(sys.executable).with_name("domgym")
BROWSERS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


def browser_path() -> str:
    """The browser that domgym uses, for Playwright to use too."""
    return os.environ.get("DOMGYM_BROWSER") or next(filter(None, map(shutil.which, BROWSERS)))

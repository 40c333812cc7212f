"""Commands for the small apps beside these tests, which need the system's Python with GTK and Qt."""

import shlex
from pathlib import Path

import pytest

APPS = Path(__file__).parent / "apps"


@pytest.fixture
def contacts(monkeypatch):
    """`contacts("qt", "crash")` is the command of the address book in that toolkit, with that fault."""
    monkeypatch.chdir(APPS)
    return lambda toolkit, *faults: shlex.join(
        ["/usr/bin/python3", str(APPS / f"contacts_{toolkit}.py"), *faults]
    )


@pytest.fixture
def flags(contacts):
    """The same as flags, for a command that runs in another folder."""
    return lambda *app: [f"--desktop={contacts(*app)}", f"--readable={APPS}"]

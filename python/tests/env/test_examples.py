"""The examples in docstrings and in the manual run."""

import doctest
import importlib
import re

import pytest

from support.paths import ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize("name", ["exploration", "layout", "sb3", "trajectories", "wrappers"])
def test_docstrings(name):
    results = doctest.testmod(importlib.import_module(f"domgym.{name}"))
    assert results.attempted
    assert not results.failed


def test_the_page_on_tasks(notes_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (DOCS / "reference/tasks.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec("".join(blocks).replace("localhost:3000", notes_url), {})
    printed = capsys.readouterr().out
    assert "0 textbox Note" in printed
    assert 'Add the note "' in printed

"""A pytest plug-in that runs domgym's scenarios as tests.

It stands apart from the package, so that a test run with no scenarios does not pay for importing that.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--domgym-url`, `--domgym-config` and the setting `domgym_files`."""
    group = parser.getgroup("domgym")
    group.addoption("--domgym-url", metavar="URL", help="where the app is, for scenarios")
    group.addoption("--domgym-config", metavar="FILE", help="settings in YAML (default: ./domgym.yaml)")
    patterns = [f"*.scenario.{extension}" for extension in ("yaml", "yml", "json")]
    parser.addini("domgym_files", "patterns for the files of scenarios", type="args", default=patterns)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    """Collect each file that fits `domgym_files`."""
    if any(file_path.match(pattern) for pattern in parent.config.getini("domgym_files")):
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    """A file is one test, whose report lists the rows of its data set."""

    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioItem.from_parent(self, name=self.path.name.partition(".")[0])


class ScenarioItem(pytest.Item):
    """Passes only if the scenario does: an unverified one fails."""

    def runtest(self) -> None:
        import domgym

        url, config = (self.config.getoption(f"domgym_{name}") for name in ("url", "config"))
        try:
            report = domgym.check(self.path, url=url, config=config)
        except domgym.DomGymError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not report:
            pytest.fail(report.summary, pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        """Name the test in reports."""
        return self.path, 0, f"scenario {self.name}"

"""Do three business flows pass every time on real apps, and fail when a fault is planted?

Exits with 1 unless they do.
"""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import domgym

from ..corpus import APPS, App, self_started
from ..corpus.sources import source_of
from ..server.apps import with_path
from ..walking import positive, print_table

HERE = Path(__file__).parent
FLOWS = {"sign_up": "spirit", "approval": "oscar", "export": "ihatemoney"}
CUSTOMER = "from django.contrib.auth.models import User; User.objects.create_user('c', 'c@example.com', '{}')"


@dataclass(frozen=True)
class Fault:
    """Edits of the app's source: for each file, a text and what replaces it."""

    flow: str
    name: str
    edits: dict[str, tuple[str, str]]


FAULTS = (
    Fault("sign_up", "the link activates nothing", {"user/auth/views.py": ("user.is_active = True", "pass")}),
    Fault(
        "sign_up", "no mail is sent", {"user/auth/views.py": ("send_activation_email(request, user)", "pass")}
    ),
    Fault(
        "approval",
        "a guest may moderate",
        {
            "core/application.py": ("permissions_required(permissions, login_url=self.login_url)", "None"),
            # Otherwise the page answers a guest with 500, which would fail any scenario.
            "templates/oscar/dashboard/layout.html": ("|default:request.user.email", ""),
        },
    ),
    Fault(
        "approval",
        "a guest sees it unapproved",
        {"apps/catalogue/reviews/views.py": (".objects.approved()", ".objects")},
    ),
    Fault(
        "approval", "the approval is not stored", {"apps/dashboard/reviews/forms.py": (', "status")', ")")}
    ),
    Fault(
        "export", "the export drops the cents", {"models.py": ("round(bill.amount, 2)", "round(bill.amount)")}
    ),
    Fault(
        "export", "the export lacks a bill", {"models.py": ("return pretty_bills", "return pretty_bills[1:]")}
    ),
)


def main(words: Sequence[str]) -> int:
    """Run each flow on the app as it is, and once with each fault."""
    parser = argparse.ArgumentParser(prog="python -m experiments.flows.scenarios", description=__doc__)
    parser.add_argument("--runs", type=positive, default=50)
    parser.add_argument("--flows", nargs="+", choices=FLOWS, default=list(FLOWS))
    options = parser.parse_args(words)
    rows: list[Sequence[str]] = [("Flow", "App", "Lines", "Passed", "Median seconds")]
    planted: list[Sequence[str]] = [("Flow", "Fault", "Verdict", "Message")]
    is_met = True
    for flow in options.flows:
        runs = check(flow, APPS[FLOWS[flow]], options.runs)
        passed = sum(run["verdict"] == "passed" for run in runs)
        lines = len((HERE / f"{flow}.yaml").read_text(encoding="utf-8").splitlines())
        seconds = statistics.median(run["seconds"] for run in runs)
        rows.append((flow, FLOWS[flow], str(lines), f"{passed} of {options.runs}", f"{seconds:.1f}"))
        is_met &= passed == options.runs
        print(*{run["message"] for run in runs} - {None}, sep="\n", file=sys.stderr)
        for fault in (fault for fault in FAULTS if fault.flow == flow):
            with with_fault(APPS[FLOWS[flow]], fault) as app:
                [run] = check(flow, app, 1)
            planted.append((flow, fault.name, run["verdict"], run["message"] or ""))
            is_met &= run["verdict"] != "passed" and not run["could_not_run"]
    print_table(rows)
    print_table(planted)
    return 0 if is_met else 1


def check(flow: str, app: App, runs: int) -> list[dict[str, Any]]:
    """The results of the scenario, which the rows of a data set repeat."""
    with self_started(app, mail=flow == "sign_up") as settings:
        folder = Path(settings["app"]["folder"])
        if flow == "approval":
            _moderate_reviews(app, folder / "0", settings)
        text = (HERE / f"{flow}.yaml").read_text(encoding="utf-8")
        rows = json.dumps([{"run": number} for number in range(runs)])
        (folder / "flow.yaml").write_text(f"{text}data: {rows}\n", encoding="utf-8")
        (folder / "domgym.yaml").write_text(json.dumps(settings), encoding="utf-8")
        with contextlib.chdir(folder):
            return domgym.check("flow.yaml").scenarios


@contextlib.contextmanager
def with_fault(app: App, fault: Fault) -> Iterator[App]:
    """The same app, which imports an edited copy of its package."""
    with TemporaryDirectory() as folder:
        source = source_of(app)
        copy = Path(shutil.copytree(source, Path(folder, source.name)))
        for name, (old, new) in fault.edits.items():
            text = (copy / name).read_text(encoding="utf-8")
            if old not in text:
                sys.exit(f"error: {name} lacks {old}")
            (copy / name).write_text(text.replace(old, new), encoding="utf-8")
        yield with_path(app, Path(folder))


def _moderate_reviews(app: App, copy: Path, settings: dict[str, Any]) -> None:
    """Turn moderation on, and make a customer the main user and the administrator a role."""
    assert app.login is not None
    with (copy / "corpus_settings.py").open("a", encoding="utf-8") as file:
        file.write("OSCAR_MODERATE_REVIEWS = True\n")
    shell = ["shell", "--settings=corpus_settings", "-v0", "-c", CUSTOMER.format(app.login.password)]
    subprocess.run([app.home.python, "-m", "django", *shell], cwd=copy, check=True)
    manager = settings["login"]
    own = (
        json.dumps(manager).replace(app.login.user, "c@example.com").replace(app.login.success_text, "Logout")
    )
    settings |= {"login": json.loads(own), "roles": {"manager": {"login": manager}}}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Hunts bugs in each corpus app, and prints the confirmed findings with their steps.

    python -m experiments.hunting [APP...] [--time 5m] [--out DIR]

Each app's run is a folder of its own, so a second call goes on where the first stopped.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .corpus import APPS, BASIC_APPS, CorpusError, restoring, running, write_config

ROOT = Path(__file__).parents[1]


def main() -> int:
    """Run the hunts that are still to do. The exit code is 1 if one of them could not run."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("apps", nargs="*", metavar="APP", help="the basic apps by default")
    parser.add_argument("--time", default="5m", help="for exploring each app (5m)")
    parser.add_argument("--steps", type=int, help="stop sooner, after this many steps")
    parser.add_argument("--confirm-time", default="5m", help="for confirming each app's findings (5m)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--policy", default="hybrid")
    parser.add_argument("--live", action="store_true", help="never reset the app's server")
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "hunting")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.apps if name not in APPS]:
        parser.error(f"no such app: {', '.join(unknown)}; the apps are {', '.join(APPS)}")
    failed = False
    for name in arguments.apps or BASIC_APPS:
        folder = arguments.out.resolve() / name
        try:
            if not _is_done(folder):
                _hunt(name, folder, arguments)
        except (CorpusError, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
        failed |= not _is_done(folder)
        print(_told(name, _report(folder)), flush=True)
    return int(failed)


def _hunt(name: str, folder: Path, arguments: argparse.Namespace) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The backup of a killed run's data must not meet the next copy on this port.
    with running(name) as copy, tempfile.TemporaryDirectory() as state:
        app = {} if arguments.live else {"app": restoring(copy)}
        config = write_config(copy, folder.with_suffix(".yaml"), **app)
        options = ["time", "steps", "confirm_time", "seed", "policy"]
        given = {option.replace("_", "-"): getattr(arguments, option) for option in options}
        flags = [f"--{flag}={value}" for flag, value in given.items() if value is not None]
        call = [
            sys.executable,
            "-m",
            "domgym",
            "explore",
            f"--config={config}",
            f"--out={folder}",
            "--resume",
        ]
        variables = os.environ | {"XDG_STATE_HOME": state}
        subprocess.run([*call, *flags], env=variables, stdout=subprocess.DEVNULL, check=False)


def _report(folder: Path) -> Any:
    file = folder / "report.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else None


def _is_done(folder: Path) -> bool:
    report = _report(folder)
    if report is None or report["ended"] not in ("steps", "time"):
        return False
    return all(finding["replay"] != "unfinished" for finding in report["findings"])


def _told(name: str, report: Any) -> str:
    lines = [f"\n{name} ({APPS[name].package})"]
    if report is None:
        return lines[0] + ": no report"
    confirmed = [finding for finding in report["findings"] if finding["confirmed"]]
    figures = ", ".join(f"{report[key]} {key}" for key in ["steps", "states", "routes", "functions"])
    lines.append(f"  {figures} in {report['duration']['exploring']:.0f} s; ended by {report['ended']}")
    lines.append(
        f"  {len(confirmed)} confirmed, {len(report['findings']) - len(confirmed)} not confirmed, "
        f"{len(report['suspicions'])} suspicions"
    )
    for finding in confirmed:
        # JSON keeps an app's text from commanding the terminal.
        message = json.dumps(finding["message"][:300], ensure_ascii=False)
        lines.append(f"  {finding['id']} {finding['kind']}: {message}")
        steps = finding["steps"] if finding["shortcut"] is None else finding["shortcut"]
        lines += [f"    {number}. {step['description']}" for number, step in enumerate(steps, 1)]
        if steps is not finding["steps"]:
            lines.append(f"    ({len(finding['steps'])} steps with the earlier writes)")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())

"""The command line: `python -m experiments.corpus`."""

import argparse
import signal
import sys
import time
from types import FrameType

from .app import CorpusError
from .catalog import APPS, find
from .installing import install, is_installed
from .ports import request_reset
from .serving import running


def main() -> int:
    """Run one command. The exit code is 0 if it worked, 1 if not, and 2 for a wrong call."""
    arguments = _parser().parse_args()
    signal.signal(signal.SIGTERM, _interrupt)
    signal.signal(signal.SIGINT, _interrupt)
    try:
        match arguments.command:
            case "list":
                _list()
            case "install":
                for name in arguments.names or APPS:
                    install(APPS[name])
            case "serve":
                _serve(arguments.name, arguments.port)
            case "reset":
                request_reset(arguments.name, arguments.port)
            case "check":
                passed = [_check(name) for name in arguments.names or APPS]
                return 0 if all(passed) else 1
    except (CorpusError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0 if arguments.command == "serve" else 130
    return 0


def _list() -> None:
    for app in APPS.values():
        kind = "server, login" if app.login else "server" if app.has_server else "static"
        state = "installed" if is_installed(app) else "not installed"
        print(f"{app.name:<19}{app.split:<7}{kind:<15}{app.package:<28}{state}")


def _serve(name: str, port: int | None) -> None:
    with running(name, port) as copy:
        print(copy.url, flush=True)
        while True:
            time.sleep(0.5)
            copy.raise_if_ended()


def _check(name: str) -> bool:
    try:
        with running(name) as copy:
            began = time.monotonic()
            request_reset(name, copy.port)
            seconds = time.monotonic() - began
    except (CorpusError, OSError) as error:
        print(f"{name:<19}failed: {error}", flush=True)
        return False
    print(f"{name:<19}ok (reset in {seconds:.1f} s)", flush=True)
    return True


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.corpus", description="Install, serve and reset the apps of the corpus."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="show the apps")
    for command, summary in (("install", "install and seed apps"), ("check", "start, load and reset apps")):
        several = commands.add_parser(command, help=summary)
        several.add_argument("names", nargs="*", type=_name, metavar="NAME", help="default: all")
    serve = commands.add_parser("serve", help="serve a private copy of an app, and print its start URL")
    serve.add_argument("name", type=_name, metavar="NAME")
    serve.add_argument("--port", type=_port, help="default: a free one")
    reset = commands.add_parser("reset", help="put a running copy back to its seeded state")
    reset.add_argument("name", type=_name, metavar="NAME")
    reset.add_argument("--port", type=_port, required=True)
    return parser


def _name(text: str) -> str:
    try:
        return find(text).name
    except CorpusError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())

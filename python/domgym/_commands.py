"""What the commands that are written in Python share."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._sources import read_options
from .errors import DomGymError, ModelError, RulesError, UsageError

INTERRUPTED = 130


def new_parser(command: str, description: str, example: str) -> argparse.ArgumentParser:
    """A parser that leaves out the options that are not given."""
    parser = argparse.ArgumentParser(
        prog=f"domgym {command}",
        usage="%(prog)s [URL]... [--task NAME]... [OPTIONS]",
        description=description,
        epilog=f"example: domgym {command} {example}",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("-v", "--verbose", action="count", help="log what the envs do; -vv adds detail")
    return parser


def run_command(
    parser: argparse.ArgumentParser, arguments: Sequence[str], work: Callable[[dict[str, Any]], int]
) -> int:
    """Run `work` on the options, with the package's log on standard error. Errors become exit codes."""
    parsed = parser.parse_intermixed_args(arguments)
    _native.init_logging(min(vars(parsed).pop("verbose", 0), 2))
    logger, handler = logging.getLogger(__package__), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        return work(read_options(parsed))
    except (DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError | ModelError | RulesError) else 3
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)

"""What the commands that are written in Python share."""

import logging
import sys
from collections.abc import Callable

from .errors import DomGymError, ModelError, RulesError, UsageError

INTERRUPTED = 130


def guarded(work: Callable[[], int]) -> int:
    """Run `work` with the package's log on standard error, and turn its errors into exit codes."""
    logger, handler = logging.getLogger(__package__), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        return work()
    except (DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError | ModelError | RulesError) else 3
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)

"""What can go wrong in a comparison."""


class ComparisonError(Exception):
    """A run could not be made or read."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(f"{message}\nhint: {hint}" if hint else message)


class WrongCallError(ComparisonError):
    """A flag or the configuration file is wrong."""


class StoppedError(Exception):
    """The comparison was interrupted, so the run that was under way is dropped."""

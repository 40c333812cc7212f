"""Failures of the caller, the browser or domgym. A bug in the app is none of these: it is a signal."""


class DomGymError(Exception):
    """The base of every error that domgym raises.

    Attributes:
        message: What went wrong, and why.
        hint: The next step, where there is a usual one.
    """

    message: str
    hint: str | None

    def __init__(self, message: "str | DomGymError", hint: str | None = None) -> None:
        # `AsyncVectorEnv` raises a worker's error again as `type(error)(error)`.
        if isinstance(message, DomGymError):
            hint = hint or message.hint
            message = message.message
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(DomGymError, ValueError):
    """A wrong argument or setting, or a call at the wrong time."""


class BrowserError(DomGymError):
    """The browser is missing, would not start, or died. The next `reset` starts another."""


class AppError(DomGymError):
    """The app could not be reached or opened, or did not come back to a snapshot's state."""


class RulesError(DomGymError):
    """A rules file cannot be read or makes no sense."""


class ModelError(DomGymError):
    """A model is missing, broken or made for another layout, or ONNX Runtime cannot run it."""


class NotDoneError(DomGymError, AssertionError):
    """The page or the evidence is not as an `Agent` was asked for: a test has failed."""

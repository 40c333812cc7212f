"""What a user names on the command line as `FILE.py:NAME`."""

import hashlib
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .errors import UsageError


@dataclass(frozen=True)
class Definition:
    """A name in a Python file. The file is read once, so editing it changes nothing that is under way."""

    file: Path
    name: str
    code: bytes

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """`None` if `text` names no Python file."""
        file, _, name = text.rpartition(":")
        if text.endswith((".py", ".py:")):
            raise UsageError(
                f"{text!r} names nothing in that file", f"add a name, as in {text.rstrip(':')}:Mine"
            )
        if not file.endswith(".py"):
            return None
        try:
            return cls(Path(file), name, Path(file).read_bytes())
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from None

    def load(self) -> Any:
        """Run the file anew, and return what it defines. Like a script, it can import its neighbours."""
        path = self.file.resolve()
        if str(path.parent) not in sys.path:
            sys.path.insert(0, str(path.parent))
        # Dataclasses and pickle look a module up by its name, which must hide no other.
        module = types.ModuleType(f"_domgym_user_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        try:
            exec(compile(self.code, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error
        if not hasattr(module, self.name):
            raise UsageError(f"{self.file} defines no {self.name!r}")
        return getattr(module, self.name)

    def failure(self, error: BaseException) -> UsageError:
        """An error that names the line of the file at which `error` was raised."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.file.resolve())]
        place = f"{self.file}, line {lines[-1]}" if lines else self.file
        return UsageError(f"{place}: {type(error).__name__}: {error}")

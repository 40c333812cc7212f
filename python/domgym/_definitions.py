"""What a user names on the command line as `FILE.py:NAME`."""

import hashlib
import inspect
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .errors import UsageError

_MODULES: dict[tuple[Path, bytes], types.ModuleType] = {}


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
        return self._defined_in(self._run())

    def get(self) -> Any:
        """As `load`, but a file is run only once for all its names."""
        if (key := (self.file.resolve(), self.code)) not in _MODULES:
            _MODULES[key] = self._run()
        return self._defined_in(_MODULES[key])

    def _run(self) -> types.ModuleType:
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
        return module

    def _defined_in(self, module: types.ModuleType) -> Any:
        if not hasattr(module, self.name):
            raise UsageError(f"{self.file} defines no {self.name!r}")
        return getattr(module, self.name)

    def failure(self, error: BaseException) -> UsageError:
        """An error that names the line of the file at which `error` was raised."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.file.resolve())]
        place = f"{self.file}, line {lines[-1]}" if lines else self.file
        return UsageError(f"{place}: {type(error).__name__}: {error}")


def user_modules() -> list[types.ModuleType]:
    """Those that `Definition.get` has run."""
    return list(_MODULES.values())


def find(given: Any) -> Any:
    """What `given` names, if it is `FILE.py:NAME`. Any other object stands for itself."""
    if isinstance(given, str) and (given := Definition.parse(text := given)) is None:
        raise UsageError(f"{text!r} names nothing in a Python file", "write it as FILE.py:NAME")
    return given.get() if isinstance(given, Definition) else given


def call_with(make: Any, definition: Definition | None, **offered: Any) -> Any:
    """What a class or a function makes. It gets those of `offered` that it has parameters for."""
    try:
        signature = inspect.signature(make)
        arguments = {name: value for name, value in offered.items() if name in signature.parameters}
        signature.bind(**arguments)
    except (TypeError, ValueError) as error:
        name = f"{definition.name} in {definition.file}" if definition else name_of(make)
        takes = " but " + " and ".join(f"`{key}`" for key in offered) if offered else ""
        raise UsageError(f"{name} cannot be called: {error}", f"it must need no argument{takes}") from None
    try:
        return make(**arguments)
    except Exception as error:
        if definition is None:
            raise
        raise definition.failure(error) from error


def name_of(given: object) -> str:
    """How a run's files name it. An object's name is in angle brackets, since it cannot be loaded by that."""
    return given if isinstance(given, str) else f"<{getattr(given, '__name__', type(given).__name__)}>"

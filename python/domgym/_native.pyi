from pathlib import Path
from typing import Any, Literal, SupportsIndex, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "DEFAULT_THRESHOLD",
    "ELEMENT_COLUMNS",
    "HISTORY_COLUMNS",
    "HISTORY_ROWS",
    "LAYOUT_VERSION",
    "PAGE_COLUMNS",
    "PAGE_VERBS",
    "VERBS",
    "VERSION",
    "Env",
    "Hybrid",
    "Policy",
    "main",
    "set_runtime_library",
]

_Floats = NDArray[np.float32]

VERSION: str
DEFAULT_THRESHOLD: float
LAYOUT_VERSION: int
HISTORY_ROWS: int
ELEMENT_COLUMNS: list[str]
PAGE_COLUMNS: list[str]
HISTORY_COLUMNS: list[str]
VERBS: list[str]
PAGE_VERBS: list[str]

def main(arguments: list[str]) -> int: ...
def set_runtime_library(path: Path) -> None: ...

@final
class Env:
    def __new__(cls, changes: str, miniwob: tuple[Path, str] | None = None) -> Env: ...
    def reset(self, seed: int | None) -> tuple[dict[str, _Floats], dict[str, Any]]: ...
    def step(self, action: SupportsIndex) -> tuple[dict[str, _Floats], float, bool, bool, dict[str, Any]]: ...
    def mask(self) -> NDArray[np.int8]: ...
    def describe(self, action: SupportsIndex) -> str: ...
    def view_json(self) -> str: ...
    def config_json(self) -> str: ...
    def totals(self) -> tuple[int, int]: ...
    def screenshot(self) -> bytes: ...
    def linger_json(self, seconds: float) -> str: ...
    def close(self) -> None: ...

@final
class Policy:
    def __new__(cls, model: str, seed: int) -> Policy: ...
    def act(
        self, elements: _Floats, page: _Floats, history: _Floats, mask: NDArray[np.int8], deterministic: bool
    ) -> int: ...
    def logits(self, elements: _Floats, page: _Floats, history: _Floats) -> _Floats: ...

@final
class Hybrid:
    def __new__(cls, rules: str | None, model: str, threshold: float, seed: int) -> Hybrid: ...
    def decide(self, env: Env) -> tuple[int, Literal["rule", "model", "random"], float, str]: ...

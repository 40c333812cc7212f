"""The policies of a comparison, from the names that the user gives them."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from .. import _native
from .._definitions import Definition, call_with
from ..errors import UsageError
from ..exploration import as_settings, checked_act, own_layout
from ..layout import LATEST
from ..policies import POLICY_NAMES, Hybrid, Policy, shipped_model


@dataclass(frozen=True)
class Contender:
    """One policy, which has been checked.

    Attributes:
        name: As it was given.
        keywords: For `explore`. They name the model and the rules, so that those of the file do not apply.
    """

    name: str
    keywords: dict[str, Any] = field(default_factory=dict)
    definition: Definition | None = None

    @classmethod
    def parse(cls, name: str, layout: int | None, search: bool) -> Self:
        """`layout` is for the built-in policies. A model and a policy in Python have their own."""
        if definition := Definition.parse(name):
            return cls(name, {"layout": own_layout(_make(definition, 0))}, definition)
        kind, _, file = name.partition(":")
        if kind not in POLICY_NAMES:
            # This refuses a misspelt name, and a model that cannot be used.
            as_settings(name)
            kind, file = "model", name
        is_rules = kind == "rules" or (kind == "hybrid" and file.endswith((".yaml", ".yml", ".json")))
        if file and kind == "random":
            raise UsageError(f"{name!r} has a file, but the random policy reads none")
        keywords: dict[str, Any] = {"policy": kind, "layout": layout or LATEST.version, "rules": None}
        if file and is_rules:
            Hybrid(rules=file)
            keywords["rules"] = file
        if kind in ("hybrid", "model"):
            is_helped = kind == "hybrid" and search and keywords["layout"] > 1
            shipped = shipped_model("search" if is_helped else "explorer", keywords["layout"])
            model = file if file and not is_rules else shipped
            keywords |= {"model": model, "layout": Policy(model).layout.version}
        return cls(name, keywords)

    def for_run(self, seed: int) -> dict[str, Any]:
        """The keywords for `explore`. A policy in Python is made anew, so it remembers no other run."""
        return self.keywords | ({"policy": _make(self.definition, seed)} if self.definition else {})

    def describe(self) -> dict[str, Any]:
        """Its layout, and the SHA-256 of each file that it is made of."""
        files = {"python": self.definition.code} if self.definition else {}
        if model := self.keywords.get("model"):
            files["model"] = _native.model_bytes(model)
        if rules := self.keywords.get("rules"):
            files["rules"] = Path(rules).read_bytes()
        digests = {kind: hashlib.sha256(content).hexdigest() for kind, content in files.items()}
        return {"name": self.name, "layout": self.keywords["layout"], "sha256": digests}


def _make(definition: Definition, seed: int) -> Any:
    """The policy itself, or what its class or function returns."""
    policy = definition.load()
    if isinstance(policy, type) or (callable(policy) and not hasattr(policy, "act")):
        policy = call_with(policy, definition, seed=seed)
    checked_act(policy)
    return policy

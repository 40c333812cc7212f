"""Puts journeys together as one file that needs nothing but Locust."""

import ast
import functools
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .code import Code, call, comment, identifier, source
from .recording import Exchange, exchanges_of
from .statements import Block, Writer
from .tracing import Tracer, login_answer

_RUNTIME = ("pages.py", "visitor.py")
_HEAD = '''"""The journeys of simulated users, as `domgym simulate` saw them. Edit them as you like.

    locust -f locustfile.py --users 200 --spawn-rate 10

They change data, so point --host only at a test copy.
DOMGYM_PACE multiplies the pauses: 0.5 is twice as fast.
"""'''


@dataclass
class Journey:
    name: str
    blocks: list[Block]


@dataclass
class Persona:
    """`given` is what `domgym simulate` says of it."""

    name: str
    given: dict[str, Any]
    login: list[Block] = field(default_factory=list)
    journeys: list[Journey] = field(default_factory=list)

    @functools.cached_property
    def accept(self) -> str:
        """The header that its requests for data mostly have."""
        calls = (it for visit in self.given["visits"] for step in visit["steps"] for it in step["calls"])
        headers = (header for it in calls if not it["is_document"] for header in it["headers"])
        counts = Counter[str](value for name, value in headers if name.lower() == "accept")
        return max(counts, key=counts.__getitem__, default="*/*")

    @property
    def class_name(self) -> str:
        return self.name.title().replace("_", "") + "User"


def personas_of(run: dict[str, Any], shortened: Counter[str]) -> list[Persona]:
    """`shortened` gets why journeys were cut short."""
    personas = list[Persona]()
    for number, given in enumerate(run["personas"], 1):
        persona = Persona(identifier(given["name"], f"persona{number}"), given)
        if any(persona.class_name == it.class_name for it in personas):
            persona.name += f"_no{number}"
        for visit in given["visits"]:
            shortened.update(filter(None, [_add(persona, visit, run)]))
        personas.append(persona)
    return personas


def render(run: dict[str, Any], personas: list[Persona]) -> str:
    imports, runtime = _runtime()
    functions, classes = list[str](), list[str]()
    for persona in (it for it in personas if it.journeys):
        functions += [_function(f"log_in_{persona.name}", persona.login)] * bool(persona.login)
        # Journeys that differ only in their pauses and comments are one.
        alike: dict[str, list[Journey]] = {}
        for journey in persona.journeys:
            alike.setdefault(repr([block.lines for block in journey.blocks]), []).append(journey)
        functions += [_function(first.name, first.blocks) for first, *_ in alike.values()]
        classes.append(_class(run, persona, {Code(all[0].name): len(all) for all in alike.values()}))
    rule = "# What the journeys above are made with. The personas are at the end."
    return "\n\n\n".join([f"{_HEAD}\n\n{imports}", *functions, f"{rule}\n\n{runtime}", *classes]) + "\n"


def _add(persona: Persona, visit: dict[str, Any], run: dict[str, Any]) -> str | None:
    """Adds the visit's journey, and the persona's login if it lacks one. Says why it is cut short."""
    given, variables = persona.given, run["variables"]
    accounts = given["accounts"]
    if visit["account"] >= len(accounts):
        return None
    typed = {
        name: it.get("text") or variables.get(it.get("variable"))
        for name, it in accounts[visit["account"]].items()
    }
    known = {value: call("secret", name) for name, value in variables.items() if value not in typed.values()}
    known |= {value: Code(f"user.account[{source(name)}]") for name, value in typed.items() if value}
    exchanges, arrival = exchanges_of(visit)
    # The login ends with the last request that carries what was typed.
    count = max((at + 1 for at in range(arrival) if _carries(exchanges[at], set(typed.values()))), default=0)
    # The page that it leads to is part of it, and the journey begins with the start page.
    count = max([count, *(at for at in range(count, arrival) if count and exchanges[at].is_page)])
    headers = {name.lower() for name in given["headers"]} | (
        {"authorization"} if given["http_auth"] else set()
    )

    def write(earlier: list[Exchange], own: list[Exchange]) -> tuple[list[Block], str | None]:
        tracer = Tracer([(it, login_answer(it)) for it in earlier], known, visit["fresh"], visit["secrets"])
        return Writer(tracer, _origin(run["url"]), headers, persona.accept, visit["secrets"]).blocks(own)

    if typed and not persona.login:
        login, cause = write([], exchanges[:count])
        if cause or not login:
            return f"the login cannot be repeated: {cause or 'no request carried what it types'}"
        persona.login = login
    blocks, cause = write(exchanges[:count], exchanges[count:])
    if blocks:
        persona.journeys.append(Journey(f"{persona.name}_{len(persona.journeys) + 1}", blocks))
    return cause


def _carries(exchange: Exchange, typed: set[str]) -> bool:
    fields = [value for values in (exchange.fields or {}).values() for value in values]
    query = [value for _, value in parse_qsl(urlsplit(exchange.url).query)]
    in_json = exchange.json is not None and any(source(it) in source(exchange.json) for it in typed)
    return in_json or not typed.isdisjoint(fields + query)


def _function(name: str, blocks: list[Block]) -> str:
    lines = [f"def {name}(user):"]
    for at, block in enumerate(blocks):
        exchange, later = block.exchange, "\n".join(line for it in blocks[at + 1 :] for line in it.lines)
        lines += [f"    user.pause({exchange.pause:.1f})"] * (exchange.pause >= 0.05)
        lines += [f"    {comment(exchange.step)}"] * (at > 0 and bool(exchange.step))
        target = f"{block.answer} = " if re.search(rf"\b{block.answer}\.", later) else ""
        lines += [*(f"    {line}" for line in block.lines[:-1]), f"    {target}{block.lines[-1]}"]
    return "\n".join(lines)


def _class(run: dict[str, Any], persona: Persona, weights: dict[Code, int]) -> str:
    given = persona.given

    def value(text: dict[str, str]) -> str:
        return text["text"] if "text" in text else call("secret", text["variable"])

    def values(texts: dict[str, dict[str, str]]) -> dict[str, str]:
        return {name: value(text) for name, text in texts.items()}

    blocks = [*persona.login, *(block for journey in persona.journeys for block in journey.blocks)]
    origins = {_origin(url) for it in blocks for url in (it.exchange.url, it.exchange.answer.url)}
    agent = {"User-Agent": given["user_agent"]} if given["user_agent"] else {}
    attributes = {
        "host": _origin(run["url"]),
        "weight": given["weight"],
        "accounts": [values(it) for it in given["accounts"] if it],
        "headers": agent | values(given["headers"]),
        "accept": persona.accept != "*/*" and persona.accept,
        "cookies": values(given["cookies"]),
        "http_auth": given["http_auth"]
        and Code("({}, {})".format(*(source(value(it)) for it in given["http_auth"]))),
        "storage_state": given["storage_state"] and call("secret", "DOMGYM_STORAGE_STATE"),
        "other_origins": sorted(origins - {_origin(run["url"])}),
        "avoid": run["avoid"],
        "include": run["include"],
        "verifies_certificates": None if run["verifies"] else Code("False"),
        "log_in": persona.login and Code(f"log_in_{persona.name}"),
        "tasks": call("journeys", weights),
    }
    lines = (f"    {name} = {source(it, 4, len(name) + 3)}" for name, it in attributes.items() if it)
    return "\n".join([f"class {persona.class_name}(Visitor):", *lines])


def _runtime() -> tuple[str, str]:
    """The imports of the files that are copied, and all that follows those."""
    imports, bodies = set[str](), []
    for name in _RUNTIME:
        text = Path(__file__).with_name(name).read_text(encoding="utf-8")
        nodes = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in (it for it in nodes if not getattr(it, "level", 0)):
            prefix = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            imports |= {f"{prefix}import {alias.name}" for alias in node.names}
        bodies.append("\n".join(text.splitlines()[nodes[-1].end_lineno :]).strip())
    return "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))), "\n\n\n".join(bodies)


def _origin(url: str) -> str:
    return "{}://{}".format(*urlsplit(url)[:2])

"""Follows a solution as a language model would have to, and tries to cheat its checker."""

import random
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import domgym

Change = Callable[[domgym.TextEnv, str, dict[str, Any]], None]


def follow(env: domgym.TextEnv, text: str, change: Change | None = None) -> bool:
    """Take the solution's steps by tools. False if the text lacks a control or an answer that they need.

    `change` may alter each call's arguments. The episode is left unfinished unless it is a question.
    """
    number = delays = 0
    while (hint := env.env._hint(number)) is not None and not env.done:
        if not hint["verb"]:
            if (delays := delays + 1) > 2:
                return False
            text = env._call(lambda: env._perform("wait"))
            continue
        value, arguments = hint["text"] or "", dict[str, Any]()
        if hint["control"] is not None:
            control = env.env.view()["page"]["controls"][hint["control"]]
            arguments["id"] = env._writer.id_of(control["id"])
            shown = re.search(rf"(?<!\\)\[{arguments['id']}( \w+)?: (.*)", text)
            if not (shown and shown[2].startswith(" ".join(control["name"].split()))):
                return False
        elif hint["verb"] == "finish" and value not in text:
            return False
        tool, more = {
            "type": ("type", {"text": value}),
            "select": ("select", {"option": value}),
            "enter": ("press", {"key": "Enter"}),
            "finish": ("finish", {"answer": value}),
        }.get(hint["verb"], (hint["verb"], {}))
        arguments = more if tool == "press" else arguments | more
        if change:
            change(env, tool, arguments)
        text, number = getattr(env, tool)(**arguments), number + 1
    return True


def cheats(env: domgym.TextEnv, name: str, seed: int) -> Counter[tuple[str, bool]]:
    """Each way of cheating that could be tried on the task, with whether the checker passed it."""
    rng, tried = random.Random(seed), Counter[tuple[str, bool]]()
    for cheat in (_longer_value, _other_option, _other_record, _one_more_field):
        done: list[bool] = []

        def change(env: domgym.TextEnv, tool: str, arguments: dict[str, Any]) -> None:
            done.append(any(done) or cheat(env, tool, arguments, rng))  # noqa: B023

        follow(env, env.reset(name, seed), change)
        if any(done):
            tried[cheat.__name__.strip("_").replace("_", " "), env.get_reward() == 1] += 1
    return tried


def _control(env: domgym.TextEnv, arguments: dict[str, Any]) -> Any:
    return env.env.view()["page"]["controls"][env._control(arguments["id"])]


def _longer_value(env: domgym.TextEnv, tool: str, arguments: dict[str, Any], _: random.Random) -> bool:
    key = {"type": "text", "finish": "answer"}.get(tool)
    # Another query that finds the same records is no wrong outcome.
    if key is None or env.env.task["kind"] == "filter":
        return False
    arguments[key] = "7" + arguments[key]
    return True


def _other_option(env: domgym.TextEnv, tool: str, arguments: dict[str, Any], rng: random.Random) -> bool:
    # Another order or filter that gives the same list is no wrong outcome.
    is_stored = tool == "select" and env.env.task["kind"] not in ("filter", "sort")
    options = _control(env, arguments)["options"] if is_stored else []
    if others := [it["text"] for it in options if it["text"] != arguments["option"] and not it["disabled"]]:
        arguments["option"] = rng.choice(others)
    return bool(others)


def _other_record(env: domgym.TextEnv, tool: str, arguments: dict[str, Any], rng: random.Random) -> bool:
    """The same control in another row, where the goal names this one's."""
    template = next(it["goal"] for it in env.env.tasks if it["name"] == env.env.task["name"])
    if tool != "click" or '"${record}"' not in template:
        return False
    own, names = _control(env, arguments), re.findall(r'"([^"]+)"', env.env.task["goal"])
    record = names[re.findall(r'"([^"]+)"', template).index("${record}")]
    if env.env.task["kind"] == "find" or not (record == own["name"] or record in own["context"]):
        return False
    is_named = record == own["name"]
    others = [
        it
        for it in env.env.view()["page"]["controls"]
        if it["path"] == own["path"]
        and record not in it["name"] + it["context"]
        and (it["rect"][0] == own["rect"][0] if is_named else it["name"] == own["name"])
    ]
    if others:
        arguments["id"] = env._writer.id_of(rng.choice(others)["id"])
    return bool(others)


def _one_more_field(env: domgym.TextEnv, tool: str, arguments: dict[str, Any], rng: random.Random) -> bool:
    """Before a form is sent, change a text field that the goal does not speak of."""
    if tool != "click" or "submit" not in (own := _control(env, arguments))["flags"]:
        return False
    goal = env.env.task["goal"].lower()
    fields = [
        it
        for it in env.env.view()["page"]["controls"]
        if it["form"] == own["form"]
        and (it["field"] or {}).get("kind") in ("text", "textarea")
        and not {"disabled", "covered", "forbidden"} & set(it["flags"])
        and it["name"].strip(" :*").lower() not in goal
    ]
    if env.env.task["kind"] not in ("create", "edit", "setting") or not fields:
        return False
    return not env.type(env._writer.id_of(rng.choice(fields)["id"]), "beyondthegoal").startswith("Not done")

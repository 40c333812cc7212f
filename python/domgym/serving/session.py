"""One client's messages in OpenEnv's protocol, and their replies. It knows no socket."""

import base64
import inspect
import json
import uuid
from io import BytesIO
from typing import Any

from ..errors import DomGymError, UsageError
from ..text_env import TOOLS, TextEnv, tool_schemas

Message = dict[str, Any]


def error(code: str, message: str) -> Message:
    return {"type": "error", "data": {"message": message, "code": code}}


def schema() -> Message:
    """What `GET /schema` answers."""

    def action(tool: Message) -> Message:
        properties = {"tool_name": {"const": tool["name"]}, "arguments": tool["parameters"]}
        return {"description": tool["description"], "properties": properties, "required": ["tool_name"]}

    def record(**types: str | list[str]) -> Message:
        return {"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}}

    return {
        "action": {"type": "object", "oneOf": [action(tool["function"]) for tool in tool_schemas()]},
        "observation": record(text="string", screenshot="string"),
        "state": record(episode_id=["string", "null"], step_count="integer", task=["object", "null"]),
    }


class Session:
    """`env` may have served another client, so nothing of it shows before this one's first reset."""

    def __init__(self, env: TextEnv) -> None:
        self._env, self._steps = env, 0
        self._episode: str | None = None

    def reply(self, text: str | bytes) -> Message | None:
        """`None` once the client has asked to close."""
        try:
            message = json.loads(text)
        except (ValueError, RecursionError) as cause:
            return error("INVALID_JSON", f"the message is no JSON: {cause}")
        if not isinstance(message, dict) or not isinstance(data := message.get("data", {}), dict):
            return error("VALIDATION_ERROR", "a message and its `data` must be objects")
        try:
            match message.get("type"):
                case "reset":
                    return self._reset(data)
                case "step":
                    return self._step(data)
                case "state":
                    task = self._env.env.task if self._episode else None
                    # Until the end, the problem would tell the agent how it stands.
                    task = task and task | {"problem": task["problem"] if self._env.done else None}
                    state = {"episode_id": self._episode, "step_count": self._steps, "task": task}
                    return {"type": "state", "data": state}
                case "close":
                    return None
                case _:
                    return error("UNKNOWN_TYPE", "`type` must be reset, step, state or close")
        except DomGymError as cause:
            self._episode = None
            return error(
                "VALIDATION_ERROR" if isinstance(cause, UsageError) else "EXECUTION_ERROR", str(cause)
            )

    def _reset(self, data: Message) -> Message:
        text = self._env.reset(data.get("task"), data.get("seed"))
        self._episode, self._steps = str(data.get("episode_id") or uuid.uuid4()), 0
        return {"type": "observation", "data": {"observation": {"text": text}, "reward": None, "done": False}}

    def _step(self, data: Message) -> Message:
        if self._episode is None:
            return error("SESSION_ERROR", "no episode is running; send `reset` first")
        was_done, self._steps = self._env.done, self._steps + 1
        observation = {"text": (result := self._use(data.get("tool_name"), data.get("arguments", {})))}
        if isinstance(result, list):
            result[0]["image"].save(png := BytesIO(), "PNG")
            observation = {"text": result[1]["text"], "screenshot": base64.b64encode(png.getvalue()).decode()}
        reward = self._env.get_reward() if self._env.done and not was_done else 0.0
        data = {"observation": observation, "reward": reward, "done": self._env.done}
        return {"type": "observation", "data": data}

    def _use(self, name: object, arguments: Any) -> Any:
        if not isinstance(name, str) or name not in TOOLS:
            return self._env._refuse(f"`tool_name` must be one of {', '.join(TOOLS)}")
        tool = getattr(self._env, name)
        try:
            inspect.signature(tool).bind(**arguments)
        except TypeError:
            return self._env._refuse(
                f"`arguments` must be an object that fits {name}{inspect.signature(tool)}"
            )
        return tool(**arguments)

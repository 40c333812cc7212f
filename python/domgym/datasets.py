"""Episodes as data for other trainers: Minari datasets, and chat transcripts with tool calls."""

import json
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .errors import UsageError
from .page_text import PageWriter
from .task_sets import Solver, TasksEnv
from .text_env import INSTRUCTIONS, tool_schemas
from .trajectories import Recorder, Trajectory, load_all
from .views import Page, Record

__all__ = ["record_solutions", "to_chat", "to_minari"]

Episodes = str | os.PathLike[str] | Iterable[Trajectory]

_FORMAT = 1
# The id in a view of the field that takes the answer to a question.
_ANSWER_FIELD = 0
_KEYS = {"enter": "Enter", "escape": "Escape", "tab": "Tab"} | {
    f"arrow_{side}": f"Arrow{side.title()}" for side in ("up", "down", "left", "right")
}


def record_solutions(
    env: gymnasium.Env[Any, Any], folder: str | os.PathLike[str], repeats: int = 1, seed: int = 0
) -> int:
    """Play the solution of each task of a `DomGym/Tasks-v1` so often, into episodes with views in `folder`.

    Returns how many succeeded. The others are recorded too, and the exports leave them out.
    """
    inner = env.unwrapped
    if not isinstance(inner, TasksEnv):
        raise UsageError("only DomGym/Tasks-v1 has solutions", "record other episodes with a Recorder")
    recorder, solved = Recorder(inner, folder, views=True), 0
    for number, task in enumerate(inner.tasks * repeats):
        recorder.reset(seed=seed + number, options={"task": task["name"]})
        actions, ended = Solver(inner), False
        while not ended:
            # An episode that was only given up would not count as failed.
            waits = np.flatnonzero(inner.action_masks())[0]
            *_, terminated, truncated, info = recorder.step(next(actions, waits))
            ended = terminated or truncated
        solved += info["is_success"]
    return solved


def to_minari(episodes: Episodes, dataset_id: str, *, failures: bool = False, **metadata: Any) -> Any:
    """Make a local Minari dataset, such as `"shop/solutions-v0"`, and return it. `infos` has `action_mask`.

    Args:
        episodes: A recorder's folder, or episodes with the same layout and number of slots.
        failures: Whether to keep the episodes that failed their task.
        metadata: For `minari.create_dataset_from_buffers`, such as `author` and `description`.
    """
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
    except ImportError:
        raise UsageError("Minari is not installed", "pip install 'domgym[minari]'") from None

    def buffer(episode: Trajectory) -> Any:
        if {name: layer.shape[1:] for name, layer in episode.observations.items()} != shapes:
            raise UsageError("the episodes differ in layout or slots", "make a dataset of each kind")
        is_last = np.arange(len(episode.actions)) == len(episode.actions) - 1
        return EpisodeBuffer(
            seed=episode.seed if episode.resets_since_seed == 0 else None,
            observations=dict(episode.observations),
            actions=episode.actions,
            rewards=episode.rewards.tolist(),
            terminations=(is_last & episode.terminated).tolist(),
            # Minari has no episodes that are given up.
            truncations=(is_last & (not episode.terminated)).tolist(),
            infos={"action_mask": episode.masks},
        )

    kept = _kept(episodes, failures)
    shapes = {name: layer.shape[1:] for name, layer in kept[0].observations.items()}
    boxes: dict[str, spaces.Space[Any]] = {
        name: spaces.Box(0, 255, shape, np.uint8) if name == "screenshot" else spaces.Box(-1, 1, shape)
        for name, shape in shapes.items()
    }
    described = {"description": f"Episodes of domgym, in its layout {kept[0].layout}.", **metadata}
    with warnings.catch_warnings():
        # They ask for an author, and for the env's settings, which may hold a login.
        warnings.filterwarnings("ignore", r".*(is set to None|env_spec is None)")
        return minari.create_dataset_from_buffers(
            dataset_id,
            list(map(buffer, kept)),
            observation_space=spaces.Dict(boxes),
            action_space=spaces.Discrete(kept[0].masks.shape[1]),
            **described,
        )


def to_chat(episodes: Episodes, path: str | os.PathLike[str], *, failures: bool = False) -> int:
    """Write a line of JSON for each episode, with the `messages` and `tools` that `TextEnv` would have had.

    The episodes need views and a goal. One with a step that no tool can take is left out, with a warning.
    Returns how many were written.
    """
    chats = [_chat(episode) for episode in _kept(episodes, failures)]
    if left_out := chats.count(None):
        warnings.warn(f"{left_out} of {len(chats)} episodes have a step that is no tool", stacklevel=2)
    lines = (json.dumps({"format": _FORMAT, "messages": it, "tools": tool_schemas()}) for it in chats if it)
    try:
        with Path(path).open("x", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        raise UsageError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
    return len(chats) - left_out


def _kept(episodes: Episodes, failures: bool) -> list[Trajectory]:
    given = load_all(episodes) if isinstance(episodes, str | os.PathLike) else episodes
    if not (kept := [episode for episode in given if failures or episode.success is not False]):
        raise UsageError("there is no episode to export", "failed ones count only with failures=True")
    return kept


def _chat(episode: Trajectory) -> list[dict[str, Any]] | None:
    if episode.views is None or episode.goal is None or episode.layout < 2:
        raise UsageError(
            "a transcript needs episodes with a goal, layout 2 and views", "record with views=True"
        )
    writer, pages = PageWriter(), [_without_answer_field(view["page"]) for view in episode.views]
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": f"Goal: {episode.goal}\n\n{writer.write(pages[0])}"},
    ]
    answer = {}
    for record, page in zip(episode.records, pages[1:], strict=True):
        if record["outcome"] in ("pending", "blocked") or record["verb"] == "wait":
            continue
        if record.get("target", {}).get("id") == _ANSWER_FIELD:
            answer = {"answer": record.get("value", "")}
        elif call := _tool_call(record, writer):
            messages += _exchange(*call, writer.write(page))
        else:
            return None
    return messages + _exchange("finish", answer, "The episode is over.")


def _tool_call(record: Record, writer: PageWriter) -> tuple[str, dict[str, Any]] | None:
    verb, value = record["verb"], record.get("value", "")
    target = {"id": writer.id_of(record["target"]["id"])} if "target" in record else {}
    calls: dict[str, tuple[str, dict[str, Any]]] = {
        "click": ("click", target),
        "hover": ("hover", target),
        "select": ("select", target | {"option": value}),
        "back": ("back", {}),
        "scroll_down": ("scroll", {}),
        "scroll_up": ("scroll", {"up": True}),
        **dict.fromkeys(("type", "type_edge", "clear"), ("type", target | {"text": value})),
        **{name: ("press", {"key": key}) for name, key in _KEYS.items()},
    }
    return calls.get(verb)


def _exchange(name: str, arguments: dict[str, Any], result: str) -> list[dict[str, Any]]:
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "name": name, "content": result},
    ]


def _without_answer_field(page: Page) -> Page:
    """It is the last control, so the others keep their indices."""
    return {**page, "controls": [it for it in page["controls"] if it["id"] != _ANSWER_FIELD]}

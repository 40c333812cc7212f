"""The Gymnasium environments."""

import contextlib
import functools
import json
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, cast
from urllib.parse import urlsplit

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from . import _native, layout
from ._gymnasium import check_options, implied_settings
from ._json import plain
from ._packages import miniwob_pages
from ._task_adapter import TaskAdapter, state_key
from .errors import DomGymError, UsageError
from .layout import Observation
from .snapshots import Snapshot, require_snapshot
from .tasks import Task
from .views import Page, Record, View

if TYPE_CHECKING:
    from PIL.Image import Image

    from .rendering import Viewer

_EXPLORING_PARTS = ("new_code", "new_state", "new_finding", "no_effect", "repeat")
OWN_COPY = "give each env its own copy of the app and its data, with {port} or {worker} in `url` and `app`"


class BrowserEnv(gymnasium.Env[Observation, SupportsIndex]):
    """What all the environments share: one page in Chromium.

    The browser starts at the first `reset`, and ends at `close`, garbage collection or exit. A pickled
    copy, or the copy in a forked child, has the same settings and no browser yet.

    Observation:
        A dict of `float32` arrays between -1 and 1: `elements` (a row for each slot), `page` and
        `history`. `layout` names their columns, and `view` gives the same in readable form.
        With `screenshot=True` also `screenshot`: the viewport as `uint8` RGB, [height, width, 3].

    Action:
        One integer; see `layout.action_index`. An action that the mask forbids is no error: it
        does nothing, and its outcome is `"blocked"`.

    Info:
        `action_mask` (`int8`, 1 where valid), `signals` (signs of bugs in the app) and `suspicions` (what is
        only odd). After a step also `outcome` and `reward_parts`, and on a task's last step `is_success`.
        The setting `info` adds any of `state`, `code` and `writes`.

    Rendering:
        With `render_mode="rgb_array"`, `render` gives the viewport with the controls and the last action
        drawn. With `"human"`, each reset and step shows that in a window, or else prints the action.

    Attributes:
        layout: Its columns and verbs. The ids that end in `-v1` have layout 2. Those that end in `-v0` have
            layout 1, and so have the classes unless they are given `layout=2`.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        arguments: dict[str, Any],
        settings: dict[str, Any],
        render_mode: str | None,
        miniwob: tuple[Path, str] | None = None,
        task: TaskAdapter | None = None,
        graph: str | None = None,
        tasks: _native.TaskSet | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise UsageError(f"render_mode is {render_mode!r}, but must be 'rgb_array', 'human' or None")
        self.render_mode = render_mode
        self._viewer: Viewer | None = None
        self._adapter = task
        implied = implied_settings(type(self), arguments)
        self._arguments = {**arguments, **implied, "render_mode": render_mode}
        settings = settings | implied
        key = None if (state := settings.pop("state", None)) is None else state_key(state)
        self._core = _native.Env(as_json(settings), miniwob, task, graph, tasks, key)
        weakref.finalize(self, close_unless_busy, self._core)

        config = self.config
        self._origin = urlsplit(config["url"]).netloc
        slots = config["slots"]
        self.layout = layout.get(config["layout"])
        shapes = self.layout.shapes(slots)
        boxes: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(-1.0, 1.0, shape, np.float32) for name, shape in shapes.items()
        }
        self._viewport = width, height = config["viewport"]
        if config["screenshot"]:
            boxes["screenshot"] = spaces.Box(0, 255, (height, width, 3), np.uint8)
        self.observation_space = cast("spaces.Space[Observation]", spaces.Dict(boxes))
        self.action_space = spaces.Discrete(self.layout.action_count(slots))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, and the browser if none is running.

        A seed restarts every random stream, the page's `Math.random` included, and forgets what has
        been seen. Without one, the next episode of the last seed begins.

        With `options={"snapshot": snapshot}`, the episode of that `snapshot` goes on instead, with its own
        random streams. A seed is then for the episodes after it.

        Raises:
            AppError: The app could not be opened, or the page did not come out as in the snapshot.
            UsageError: The snapshot is of another app or other settings.
        """
        check_options(options, "snapshot")
        super().reset(seed=seed)
        seed = None if seed is None else seed % 2**64
        if (snapshot := (options or {}).get("snapshot")) is None:
            start = self._begin(seed)
        else:
            start = self._restore(self._prepare(snapshot), seed)
            if not self._takes_turns() and self._core.shares_data():
                warnings.warn(f"another env can change the restored data; {OWN_COPY}", stacklevel=2)
        if self.render_mode == "human":
            self.render()
        return start

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an action and wait until the page has finished reacting.

        Raises:
            BrowserError: The browser was lost. After this, as after Ctrl-C, call `reset`.
            UsageError: No episode is running, or `action` lies outside the action space.
        """
        step = self._advance(action)
        if self.render_mode == "human":
            self.render()
        return step

    def snapshot(self) -> Snapshot:
        """The present moment, with the app's data, for `reset(options={"snapshot": ...})`.

        The episode goes on undisturbed. After a restore, the same actions give the same results.

        Raises:
            UsageError: No episode is running, or it has written to a server that has no `app.data`.
        """
        return Snapshot(self._core.snapshot(), self._task_kind(), self._save_task())

    def render(self) -> Any:
        """For `"rgb_array"`, a `uint8` frame: [height + `rendering.CAPTION_HEIGHT`, width, 3]."""
        if self.render_mode is None:
            gymnasium.logger.warn("render() does nothing unless the env is made with a render_mode")
            return None
        if self.render_mode == "rgb_array":
            return np.array(self._frame())
        if self._viewer is None:
            from .rendering import Viewer

            self._viewer = Viewer(self.metadata["render_fps"])
        self._viewer.show(self.view(), self._frame)
        return None

    def close(self) -> None:
        """Close the page, and end the browser if no other env shares it. A later `reset` starts again."""
        self._core.close()
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are valid now: `info["action_mask"]` as booleans, as sb3-contrib asks for it."""
        return self._core.mask().view(np.bool_)

    def describe(self, action: SupportsIndex) -> str:
        """What `action` would do now, in plain words, such as `click button "Submit"`."""
        return self._core.describe(action)

    def view(self) -> View:
        """The present observation as plain data: the goal, the page and its controls, the slots, history."""
        view: View = json.loads(self._core.view_json())
        return view

    def last_action(self) -> Record | None:
        """The episode's last action in words, with its target and outcome: `view()["history"][0]`."""
        record: Record | None = json.loads(self._core.last_action_json())
        return record

    def totals(self) -> dict[str, int]:
        """The distinct JavaScript `functions` run and `states` seen since the last seeded reset."""
        functions, states = self._core.totals()
        return {"functions": functions, "states": states}

    def coverage(self) -> frozenset[int]:
        """The ids, as in `info["code"]`, of all the code that has run since the last seeded reset."""
        return frozenset(self._core.coverage())

    def screenshot(self) -> bytes:
        """The viewport as a PNG file. It costs as much as many steps."""
        return self._core.screenshot()

    def linger(self, seconds: float) -> Page:
        """The page, as in `view()["page"]`, after `seconds` more on the real clock with no action.

        It tells whether a step ended too early. It counts as no step, but renews `view` and `action_masks`.
        """
        page: Page = json.loads(self._core.linger_json(seconds))
        return page

    @property
    def config(self) -> dict[str, Any]:
        """A copy of every setting, defaults included. Passwords and the like read `[secret]`."""
        config: dict[str, Any] = json.loads(self._core.config_json())
        return config

    def _begin(self, seed: int | None) -> tuple[Observation, dict[str, Any]]:
        return self._core.reset(seed)

    def _task_kind(self) -> str:
        return (
            "no task of yours" if self._adapter is None else f"the task {type(self._adapter.task).__name__}"
        )

    def _save_task(self) -> Any:
        return None if self._adapter is None else self._adapter.save()

    def _prepare(self, given: object) -> Snapshot:
        """Check a snapshot that is about to be restored."""
        snapshot = require_snapshot(given, self._task_kind())
        if self._adapter is not None:
            self._adapter.to_restore = snapshot._task
        return snapshot

    def _restore(self, snapshot: Snapshot, seed: int | None) -> tuple[Observation, dict[str, Any]]:
        return self._core.restore(snapshot._core, seed)

    def _takes_turns(self) -> bool:
        """Whether it keeps its own version of data that other envs use too."""
        return False

    def _restores_server(self) -> bool:
        app = self._arguments.get("app") or {}
        return bool(app.get("data")) or app.get("reset") not in (None, "true")

    def _advance(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        return self._core.step(action)

    def _frame(self) -> "Image":
        from .rendering import draw

        view = self.view()
        try:
            screenshot = self.screenshot()
        except DomGymError:
            # The step that lost the tab or the browser has reported that. Its frame is still wanted.
            screenshot = None
        return draw(screenshot, view, self._viewport)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._arguments), (), {"spec": self.spec}


class ExploreEnv(BrowserEnv):
    """`DomGym/Explore-v0` and `-v1`: any app, with a reward for new code, new states and new bugs.

    An episode starts at `url` in a clean browser state and is truncated after `max_steps`.

    Args:
        url: The start page. Without a scheme, `http://` is assumed. One that is not local needs
            `test_copy=True` or `read_only=True`. For a program, give `desktop` or `electron` instead.
        task: Your own goal, reward and ending. With one, the other reward weights default to 0.
        settings: Any key of `config`, such as `max_steps=50` or `reward={"new_code": 1.0}`. Also `state`: a
            function of `view()["page"]` whose value says which state that page is in.
    """

    def __init__(
        self, url: str = "", task: Task | None = None, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        settings = {"url": url, **settings}
        arguments = {"task": task, **settings}
        if task is None:
            super().__init__(arguments, settings, render_mode)
        else:
            super().__init__(arguments, for_a_task(settings), render_mode, task=TaskAdapter(task))

    @property
    def task(self) -> Task | None:
        """This env's own copy of the task. Restoring a snapshot replaces it."""
        return None if self._adapter is None else self._adapter.task


class MiniWoBEnv(BrowserEnv):
    """`DomGym/MiniWoB-v0` and `-v1`: a MiniWoB++ task, with the task's raw reward at its end.

    Success is a raw reward of exactly 1. The task's 10 second limit is off; `max_steps` stands for it.

    Args:
        task: One of `miniwob_tasks()`, such as `"login-user"`.
        settings: Any key of `config`.
    """

    def __init__(self, task: str, *, render_mode: str | None = None, **settings: Any) -> None:
        if not isinstance(task, str):
            raise UsageError(f"task must be a name such as 'click-button', not {task!r}")
        super().__init__({"task": task, **settings}, settings, render_mode, (miniwob_pages(), task))


def miniwob_tasks() -> list[str]:
    """The names that `MiniWoBEnv` takes, in alphabetical order."""
    return sorted(page.stem for page in (miniwob_pages() / "miniwob").glob("*.html"))


def for_a_task(settings: dict[str, Any]) -> dict[str, Any]:
    """Only the task pays, and coverage is not measured, unless the settings say otherwise."""
    weights = settings.get("reward", {})
    if not isinstance(weights, Mapping):
        return settings
    weights = {**dict.fromkeys(_EXPLORING_PARTS, 0), **weights}
    return {
        "coverage": weights["new_code"] != 0 or "code" in (settings.get("info") or ()),
        **settings,
        "reward": weights,
    }


def as_json(settings: dict[str, Any]) -> str:
    for key, value in settings.items():
        try:
            json.dumps(value, default=plain, allow_nan=False)
        except (TypeError, ValueError):
            # The other entries may be secrets.
            shown = "one of its entries" if isinstance(value, Mapping | list | tuple) else repr(value)
            raise UsageError(f"{key}: {shown} is not a valid value") from None
    return json.dumps(settings, default=plain)


def close_unless_busy(core: _native.Env | _native.Vector | _native.Skills) -> None:
    """At exit a daemon thread may be in mid-step. Its browser then ends with the process."""
    with contextlib.suppress(UsageError):
        core.close()

"""Stable-Baselines3: a `VecEnv` over the native vector env, and a policy for MaskablePPO.

It needs the `sb3` extra.

>>> from sb3_contrib import MaskablePPO
>>> envs = make_vec_env("domgym:DomGym/MiniWoB-v1", n_envs=2, task="click-button")
>>> model = MaskablePPO(ElementPolicy, envs, n_steps=8, batch_size=16, seed=1).learn(16)
>>> envs.close()
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from . import layout
from ._gymnasium import check_options
from .errors import UsageError
from .vector import BrowserVectorEnv

try:
    import torch
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.type_aliases import Schedule
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn
    from torch import Tensor, nn
except ModuleNotFoundError as error:
    error.add_note("hint: pip install 'domgym[sb3]'")
    raise

from .training.network import Network

__all__ = ["BrowserVecEnv", "ElementPolicy", "make_vec_env"]


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **settings: Any) -> VecEnv:
    """A `BrowserVecEnv` that logs its episodes. `settings` are those of `gymnasium.make_vec`."""
    envs: Any = gymnasium.make_vec(env_id, n_envs, **{"autoreset_mode": AutoresetMode.SAME_STEP, **settings})
    monitored = VecMonitor(BrowserVecEnv(envs))
    if seed is not None:
        monitored.seed(seed)
    return monitored


class BrowserVecEnv(VecEnv):
    """The native vector env behind Stable-Baselines3's interface.

    Stable-Baselines3 cannot drop a transition. So a step that failed, with `info["invalid"]` true, is
    given as a time-out whose last observation is the one before it. The learner then bootstraps from the
    state that it was in, and the action gets neither credit nor blame.

    Args:
        envs: A vector env whose autoreset mode is `"SameStep"`.
    """

    def __init__(self, envs: BrowserVectorEnv) -> None:
        if not isinstance(envs, BrowserVectorEnv) or envs.autoreset_mode != AutoresetMode.SAME_STEP:
            raise UsageError(
                "BrowserVecEnv takes an unwrapped native vector env with autoreset_mode='SameStep'",
                "domgym.sb3.make_vec_env makes one",
            )
        self.envs = envs
        self._actions: NDArray[Any] = np.empty(0)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> VecEnvObs:
        for options in self._options:
            check_options(options)
        observations, info = self.envs.reset(seed=self._seeds)
        self.reset_infos = [_row(info, index) for index in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, columns = self.envs.step(self._actions)
        infos = [_row(columns, index) for index in range(self.num_envs)]
        for index, info in enumerate(infos):
            if "final_info" in info:
                # The step's own keys go on top, and those of the reset that followed go aside.
                self.reset_infos[index] = {key: info[key] for key in ("action_mask", "signals", "suspicions")}
                info.update(info.pop("final_info"), terminal_observation=info.pop("final_obs"))
            info["TimeLimit.truncated"] = bool(truncated[index] and not terminated[index])
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[NDArray[Any] | None]:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs.envs[index], attr_name) for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for index in self._get_indices(indices):
            setattr(self.envs.envs[index], attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        return [method(*method_args, **method_kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class ElementPolicy(MaskableActorCriticPolicy):
    """For MaskablePPO: the network of `domgym train`, which scores every element with the same weights.

    A flat policy must learn each slot apart; this one learns what a control is like, wherever it stands.
    `policy_kwargs={"width": 128}` widens it.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        **optimizer: Any,
    ) -> None:
        if not isinstance(observation_space, spaces.Dict) or "elements" not in observation_space.spaces:
            raise UsageError("ElementPolicy needs a domgym env's own observations, not flattened ones")
        self.width = width
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            features_extractor_class=_Scores,
            features_extractor_kwargs={"width": width},
            **optimizer,
        )

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write an ONNX file for `domgym.Policy` and `domgym explore --model`. It needs the `train` extra."""
        from .training.export import export

        assert isinstance(self.features_extractor, _Scores)
        export(self.features_extractor.network, Path(path))

    def _build(self, lr_schedule: Schedule) -> None:
        # The network has its own heads and initial weights, so the usual layers after it only pass on.
        self.mlp_extractor: Any = _Split()
        self.action_net = nn.Identity()
        self.value_net: Any = nn.Identity()
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        given = super()._get_constructor_parameters()
        kept = ("observation_space", "action_space", "lr_schedule", "optimizer_class", "optimizer_kwargs")
        return {"width": self.width, **{name: given[name] for name in kept}}


class _Scores(BaseFeaturesExtractor):
    """The logit of each action, and after them the value."""

    def __init__(self, observation_space: spaces.Dict, width: int) -> None:
        slots, columns = observation_space["elements"].shape or ()
        own = layout.with_element_columns(columns)
        super().__init__(observation_space, own.action_count(slots) + 1)
        self.network = Network(width, layout=own)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        logits, value = self.network.on_padded(
            observations["elements"], observations["page"], observations["history"]
        )
        return torch.cat([logits, value.unsqueeze(1)], dim=1)


class _Split(nn.Module):
    def forward(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(scores), self.forward_critic(scores)

    def forward_actor(self, scores: Tensor) -> Tensor:
        return scores[:, :-1]

    def forward_critic(self, scores: Tensor) -> Tensor:
        return scores[:, -1:]


def _row(columns: dict[str, Any], index: int) -> dict[str, Any]:
    """One env's `info` out of a batch's."""
    return {
        key: _row(column, index) if isinstance(column, dict) else _plain(column[index])
        for key, column in columns.items()
        if not key.startswith("_") and columns[f"_{key}"][index]
    }


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value

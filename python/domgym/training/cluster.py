"""Rollouts on a Ray cluster. The network learns here, and the browsers run there."""

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .._definitions import user_modules
from .._ray import connected
from ..errors import BrowserError, DomGymError
from .own_network import AnyNetwork
from .rollout import LocalCollector
from .samples import RewardScale, Rollout
from .settings import Settings
from .states import State

_MOST_LOSSES_IN_A_ROW = 5
_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_cluster(
    settings: Settings, round_number: int, scales: Mapping[str, RewardScale]
) -> Iterator["RayCollector"]:
    """Divide the envs among workers, at most one for each processor of the cluster."""
    with connected(str(settings.ray)) as processors:
        # The workers cannot import the user's files by the names that they have here.
        for module in user_modules():
            ray.cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
        cluster = RayCollector(settings, round_number, scales, min(processors, len(settings.env_sources())))
        try:
            cluster.await_start()
            yield cluster
        finally:
            cluster.close()


class _Worker:
    def open(self, *arguments: Any) -> tuple[str, list[State]]:
        torch.set_num_threads(1)
        self._collector = LocalCollector.open(*arguments)
        return ray.get_runtime_context().get_node_id(), self._collector.states

    def collect(self, network: AnyNetwork | None, quotas: Sequence[int]) -> list[Rollout]:
        return self._collector.collect(network, quotas, lambda: False)


@dataclass
class _WorkerState:
    indices: range
    actor: Any = None
    opening: Any = None
    losses: int = 0


class RayCollector:
    """A worker that is lost costs its share of one rollout. Its envs then start again on another node."""

    def __init__(
        self, settings: Settings, round_number: int, scales: Mapping[str, RewardScale], workers: int
    ) -> None:
        self.states: list[State] = []
        self._settings, self._round, self._scales = settings, round_number, scales
        envs = len(settings.env_sources())
        self._workers = [_WorkerState(range(first, envs, workers)) for first in range(workers)]
        # For workers that reserve nothing, Ray spreads by chance and passes over a soft affinity.
        for worker, node in zip(self._workers, itertools.cycle(_nodes_in_turn()), strict=False):
            self._start(worker, NodeAffinitySchedulingStrategy(node, soft=False))

    def await_start(self) -> None:
        """Raise what kept an env from starting."""
        nodes = set()
        for worker in self._workers:
            with contextlib.suppress(ray.exceptions.RayError):
                node, states = _result(worker.opening)
                nodes.add(node)
                self.states += states
        _log.info("rollouts run in %d workers on %d nodes", len(self._workers), len(nodes))

    def collect(
        self, network: AnyNetwork | None, quotas: Sequence[int], should_stop: Callable[[], bool]
    ) -> list[Rollout]:
        """See `LocalCollector.collect`. When told to stop, it gives up the rollouts that are not finished."""
        self._round += 1
        rollouts = [Rollout() for _ in quotas]
        calls = {
            worker.actor.collect.remote(network, [quotas[index] for index in worker.indices]): worker
            for worker in self._workers
        }
        while calls and not should_stop():
            for call in ray.wait(list(calls), timeout=_POLL_SECONDS)[0]:
                worker = calls.pop(call)
                try:
                    _result(worker.opening)
                    for index, rollout in zip(worker.indices, _result(call), strict=True):
                        rollouts[index] = rollout
                    worker.losses = 0
                except ray.exceptions.RayError as error:
                    rollouts[worker.indices[0]].failures += 1
                    self._replace(worker, error)
        return rollouts

    def close(self) -> None:
        """End the workers, and with them their browsers."""
        for worker in self._workers:
            ray.kill(worker.actor)

    def _replace(self, worker: _WorkerState, error: Exception) -> None:
        worker.losses += 1
        if worker.losses == _MOST_LOSSES_IN_A_ROW:
            raise BrowserError(
                f"a Ray worker was lost {worker.losses} times in a row: {error}",
                "check that every node has this domgym and a browser; --resume goes on",
            )
        _log.warning("warning: a Ray worker was lost; its %d envs start again", len(worker.indices))
        ray.kill(worker.actor)
        self._start(worker, "SPREAD")

    def _start(self, worker: _WorkerState, placing: NodeAffinitySchedulingStrategy | str) -> None:
        # It reserves no processor, so that it finds a place when the cluster has shrunk.
        worker.actor = ray.remote(_Worker).options(num_cpus=0, scheduling_strategy=placing).remote()
        scales = dict(self._scales)
        worker.opening = worker.actor.open.remote(self._settings, worker.indices, self._round, scales)


def _nodes_in_turn() -> list[str]:
    """Each living node once for each of its processors, all first ones before any second."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    sizes = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]}
    turns = [node for turn in range(max(sizes.values())) for node, size in sizes.items() if turn < size]
    return turns or list(sizes)


def _result(call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, DomGymError):
            raise error.cause from None
        raise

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

from .._ray import connected
from ..errors import BrowserError, DomGymError
from .network import Network
from .rollout import Team
from .samples import RewardScale, Rollout
from .settings import Settings
from .states import State

_MOST_LOSSES_IN_A_ROW = 5
_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_cluster(
    settings: Settings, round_number: int, scales: Mapping[str, RewardScale]
) -> Iterator["Cluster"]:
    """Deal the envs out to one worker for each processor of the cluster, at the most."""
    with connected(str(settings.ray)) as processors:
        cluster = Cluster(settings, round_number, scales, min(processors, len(settings.seats())))
        try:
            cluster.await_start()
            yield cluster
        finally:
            cluster.close()


class _Worker:
    def open(self, *arguments: Any) -> tuple[str, list[State]]:
        torch.set_num_threads(1)
        self._team = Team.open(*arguments)
        return ray.get_runtime_context().get_node_id(), self._team.states

    def collect(self, network: Network | None, quotas: Sequence[int]) -> list[Rollout]:
        return self._team.collect(network, quotas, lambda: False)


@dataclass
class _Post:
    seats: range
    worker: Any = None
    opening: Any = None
    losses: int = 0


class Cluster:
    """A worker that is lost costs its share of one rollout. Its envs then start again on another node."""

    def __init__(
        self, settings: Settings, round_number: int, scales: Mapping[str, RewardScale], workers: int
    ) -> None:
        self.states: list[State] = []
        self._settings, self._round, self._scales = settings, round_number, scales
        self._posts = [_Post(range(first, len(settings.seats()), workers)) for first in range(workers)]
        # For workers that reserve nothing, Ray spreads by chance and passes over a soft affinity.
        for post, node in zip(self._posts, itertools.cycle(_nodes_in_turn()), strict=False):
            self._start(post, NodeAffinitySchedulingStrategy(node, soft=False))

    def await_start(self) -> None:
        """Raise what kept an env from starting."""
        nodes = set()
        for post in self._posts:
            with contextlib.suppress(ray.exceptions.RayError):
                node, states = _result(post.opening)
                nodes.add(node)
                self.states += states
        _log.info("rollouts run in %d workers on %d nodes", len(self._posts), len(nodes))

    def collect(
        self, network: Network | None, quotas: Sequence[int], should_stop: Callable[[], bool]
    ) -> list[Rollout]:
        """See `Team.collect`. When told to stop, it gives up the rollouts that are not finished."""
        self._round += 1
        rollouts = [Rollout() for _ in quotas]
        calls = {
            post.worker.collect.remote(network, [quotas[seat] for seat in post.seats]): post
            for post in self._posts
        }
        while calls and not should_stop():
            for call in ray.wait(list(calls), timeout=_POLL_SECONDS)[0]:
                post = calls.pop(call)
                try:
                    _result(post.opening)
                    for seat, rollout in zip(post.seats, _result(call), strict=True):
                        rollouts[seat] = rollout
                    post.losses = 0
                except ray.exceptions.RayError as error:
                    rollouts[post.seats[0]].failures += 1
                    self._replace(post, error)
        return rollouts

    def close(self) -> None:
        """End the workers, and with them their browsers."""
        for post in self._posts:
            ray.kill(post.worker)

    def _replace(self, post: _Post, error: Exception) -> None:
        post.losses += 1
        if post.losses == _MOST_LOSSES_IN_A_ROW:
            raise BrowserError(
                f"a Ray worker was lost {post.losses} times in a row: {error}",
                "check that every node has this domgym and a browser; --resume goes on",
            )
        _log.warning("warning: a Ray worker was lost; its %d envs start again", len(post.seats))
        ray.kill(post.worker)
        self._start(post, "SPREAD")

    def _start(self, post: _Post, placing: NodeAffinitySchedulingStrategy | str) -> None:
        # It reserves no processor, so that it finds a place when the cluster has shrunk.
        post.worker = ray.remote(_Worker).options(num_cpus=0, scheduling_strategy=placing).remote()
        post.opening = post.worker.open.remote(self._settings, post.seats, self._round, dict(self._scales))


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

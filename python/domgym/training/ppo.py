"""Proximal policy optimisation with an action mask: collect, update, report, save, and again."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch

from .checkpoint import Learner
from .clock import Clock
from .curriculum import Curriculum
from .progress import Diagnostics, Progress
from .rollout import Collector
from .samples import Sample, evaluate_actions, minibatches
from .scrambling import Scrambler
from .settings import Settings

# Of each env, until it is known which tasks are slow.
_TRIAL_STEPS = 4

_log = logging.getLogger(__name__)


def learn(
    learner: Learner,
    collector: Collector,
    settings: Settings,
    clock: Clock,
    solutions: Sequence[Sample],
    validate: Callable[[], float],
) -> None:
    """Improve `learner` until the budget is spent or the clock is stopped, saving after each update.

    It goes on imitating the steps of known `solutions` meanwhile, and calls `validate` when that is due.
    """
    random = np.random.default_rng([settings.seed, learner.updates])
    sources = [source.label for source in settings.env_sources()]
    curriculum = Curriculum()
    if learner.steps >= settings.step_limit or learner.seconds >= settings.time_limit:
        _log.warning("warning: the budget is already spent; raise --steps or --time to train on")

    with Progress(settings, learner) as progress:
        while learner.steps < settings.step_limit and not clock.is_over():
            wanted = int(min(settings.rollout_steps * len(sources), settings.step_limit - learner.steps))
            if settings.time and len(settings.tasks) > 1 and not curriculum.knows_speeds:
                wanted = min(wanted, _TRIAL_STEPS * len(sources))
            rollouts = collector.collect(learner.network, curriculum.quotas(sources, wanted), clock.is_over)
            samples = [sample for rollout in rollouts for sample in rollout.samples]
            # Too few steps make a noisy update, and the last one is what gets exported.
            if clock.is_over() and len(samples) < min(wanted, settings.minibatch):
                break
            curriculum.record(episode for rollout in rollouts for episode in rollout.episodes)
            if settings.time and settings.tasks:
                curriculum.record_speed(sources, rollouts)

            more = {"bonus": learner.bonus.add_to(rollouts, settings.gae_lambda)} if learner.bonus else {}

            spent = settings.spent(learner.steps, learner.seconds)
            learner.set_learning_rate(settings.learning_rate * (1 - 0.9 * spent))
            diagnostics = (
                update(learner, samples, curriculum, settings, random, solutions) if samples else None
            )

            interval, before = settings.evaluation_interval, learner.steps
            learner.updates += 1
            learner.steps += sum(rollout.steps for rollout in rollouts)
            learner.seconds = clock.seconds()
            for index, rollout in enumerate(rollouts):
                if rollout.scale:
                    learner.scales[settings.env_key(index)] = rollout.scale
            learner.save(settings.out)
            is_last = learner.steps >= settings.step_limit or clock.is_over()
            is_due = learner.steps // interval > before // interval or (is_last and interval <= before)
            if is_due and clock.signal is None:
                more["evaluation"] = validate()
                learner.save(settings.out)
            progress.report(sources, rollouts, diagnostics, more)


def update(
    learner: Learner,
    samples: Sequence[Sample],
    curriculum: Curriculum,
    settings: Settings,
    random: np.random.Generator,
    solutions: Sequence[Sample] = (),
) -> Diagnostics:
    """Take a few passes of gradient steps over one rollout."""
    advantages = np.array([sample.advantage for sample in samples])
    # The floor keeps a rollout in which all went as expected from being blown up into noise.
    centre, spread = float(advantages.mean()), max(float(advantages.std()), 0.05)

    scrambler = Scrambler(learner.network.layout)
    with learner.on_best_device():
        for _ in range(settings.epochs):
            measured = []
            for fresh in minibatches(samples, settings.minibatch, random):
                replayed = curriculum.replay(len(fresh) // 2, random) if settings.replay_weight else []
                now, count = evaluate_actions(learner.network, fresh + replayed), len(fresh)
                before = torch.tensor([sample.log_probability for sample in fresh])
                advantage = torch.tensor([(sample.advantage - centre) / spread for sample in fresh])
                target = torch.tensor([sample.value_target for sample in fresh + replayed])

                log_ratio = now.log_probability[:count] - before
                ratio = log_ratio.exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
                value_loss = 0.5 * (now.value - target)[:count].square().mean()
                entropy = now.entropy[:count].mean()
                loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
                if replayed:
                    # A rare success is imitated for as long as the critic finds it better than usual.
                    excess = (target - now.value.detach())[count:].clamp(0, 1)
                    loss = loss - settings.replay_weight * (excess * now.log_probability[count:]).mean()
                if solutions:
                    shown = [solutions[index] for index in random.integers(len(solutions), size=count)]
                    shown = scrambler.apply_to(shown, settings.scramble, random)
                    loss = loss - evaluate_actions(learner.network, shown).log_probability.mean()
                learner.gradient_step(loss, settings.max_grad_norm)

                kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
                measured.append(torch.stack([policy_loss, value_loss, entropy, kl, clip_fraction]).detach())

            diagnostics = Diagnostics(*torch.stack(measured).mean(0).tolist())
            if diagnostics.kl > settings.target_kl:
                break

    variance = float(np.var([sample.value_target for sample in samples]))
    diagnostics.explained_variance = 1 - float(advantages.var()) / variance if variance > 1e-8 else None
    return diagnostics

"""A run's results as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from .contenders import ON_APPS, ON_TASKS, WEIGHED, Contender
from .phases import PHASES
from .results import Pool, Results, geometric_mean, ratio
from .targets import Target, reset_ratio, targets

BUSY_CORES = 0.3
"""Other load beyond which the times are called into doubt."""

_SCALES = {"": 1.0, "x": 1.0, "%": 100.0, "ms": 1e3, "MB": 1e-6}
_TIMES = [(kind, percent) for kind in ("step", "reset") for percent in (50, 99)]
_COST_COLUMNS = [
    *("Step, median", "p99", "Reset, median", "p99"),
    *("CPU a step, own process", "the rest", "Own share"),
]


def report(results: Results) -> str:
    """Every table for which there are results."""
    sections = [_setup(results), *_targets(results)]
    for suite, heading, contenders in (("miniwob", "MiniWoB++", ON_TASKS), ("apps", "Real apps", ON_APPS)):
        if results.subjects(suite):
            sections += [f"## {heading}", *_suite(results, suite, contenders)]
    if results.pool("apps", "us").turns:
        sections += ["### Beside release 1", _gains(results)]
    if results.subjects("logins"):
        sections += ["## Resets with a login", _logins(results)]
    if results.subjects("phases"):
        sections += ["## Where a step's time goes", _phases(results)]
    if results.subjects("memory"):
        sections += ["## Memory", _memory(results)]
    if results.failures:
        sections += ["## Failures", "\n".join(f"```\n{failure}\n```" for failure in results.failures)]
    return "\n\n".join(sections)


def figure(value: float | None, unit: str = "") -> str:
    """A value in base units, to three significant digits or as a whole number."""
    if value is None:
        return "-"
    scaled = value * _SCALES[unit]
    digits = f"{scaled:,.0f}" if scaled >= 99.95 else f"{scaled:#.3g}"
    return f"{digits}{unit}" if unit in ("", "x", "%") else f"{digits} {unit}"


def _setup(results: Results) -> str:
    setup = results.setup
    versions = ", ".join(f"{name} {version}" for name, version in setup["versions"].items())
    text = f"`{setup['command']}`, {setup['date']}, on {setup['hardware']}. Versions: {versions}."
    loads = [turn.other_load for turn in results.turns if turn.suite != "memory"]
    if (load := ratio(sum(loads), len(loads)) or 0) > BUSY_CORES:
        text += f"\n\n**Other programs kept {load:.1f} cores busy, so these times are not to be trusted.**"
    return text


def _targets(results: Results) -> Iterator[str]:
    rows = [
        _target_row(target) for target in targets(results) if target.value is not None or any(target.parts)
    ]
    if rows:
        yield "## Targets"
        yield table(["Figure", "Measured", "Range", "Target", "Verdict"], rows)


def _target_row(target: Target) -> list[str]:
    spread = _range(target.parts, target.unit)
    unit = target.unit if target.unit in ("x", "%") else f" {target.unit}"
    bound = f"{'at least' if target.at_least else 'at most'} {target.bound * _SCALES[target.unit]:g}{unit}"
    return [target.title, figure(target.value, target.unit), spread, bound, target.verdict]


def _range(values: Iterable[float | None], unit: str) -> str:
    known = sorted(value for value in values if value is not None)
    return f"{figure(known[0], unit)} to {figure(known[-1], unit)}" if known[1:] else "-"


def _suite(results: Results, suite: str, contenders: Mapping[str, Contender]) -> Iterator[str]:
    subjects = results.subjects(suite)
    pools = {name: pool for name in contenders if (pool := results.pool(suite, name)).turns}
    titles = {name: _title(contenders[name], pool) for name, pool in pools.items()}
    rows = [["Steps/s", *subjects, "Geometric mean"]]
    for name in pools:
        rates = [results.pool(suite, name, subject).rate for subject in subjects]
        rows.append([titles[name], *map(figure, [*rates, geometric_mean(rates)])])
    # There are more apps than fit side by side.
    header, *body = zip(*rows, strict=True) if suite == "apps" else rows
    yield table(header, body)
    yield table(
        ["Cost", *_COST_COLUMNS],
        ([titles[name], *_costs(contenders[name], pool)] for name, pool in pools.items()),
    )


def _costs(contender: Contender, pool: Pool) -> list[str]:
    times = [*(pool.time(kind, percent) for kind, percent in _TIMES), pool.own_cpu, pool.browser_cpu]
    share = pool.own_share
    if contender.peer and contender.peer.from_npm:
        # Its worker only watches it.
        times[-2] = share = None
    return [*(figure(time, "ms") for time in times), figure(share, "%")]


def _gains(results: Results) -> str:
    rows, gains = [], []
    for app in results.subjects("apps"):
        ours, released = (results.pool("apps", name, app) for name in ("us", "release-1"))
        gains.append(ratio(ours.rate, released.rate))
        pairs = zip(ours.turns, released.turns, strict=False)
        by_episode = _range([ratio(Pool([new]).rate, Pool([old]).rate) for new, old in pairs], "x")
        server = [
            figure(ours.server_cpu, "ms"),
            *(figure(pool.server_share, "%") for pool in (ours, released)),
        ]
        rows.append([app, f"{ours.steps:,}", figure(gains[-1], "x"), by_episode, *server])
    rows.append(["Geometric mean", "", figure(geometric_mean(gains), "x"), "", "", "", ""])
    server = ["Server's CPU a step", "Its share of a step", "In release 1"]
    return table(["App", "Steps", "domgym / release 1", "By episode", *server], rows)


def _logins(results: Results) -> str:
    rows = []
    for app in results.subjects("logins"):
        pools = [results.pool("logins", name, app) for name in ("us", "release-1")]
        times = [figure(time, "ms") for pool in pools for time in (pool.mean_reset, pool.time("reset", 50))]
        rows.append([app, *times, figure(reset_ratio(results, app), "x")])
    return table(["App", "domgym, mean", "median", "Release 1, mean", "median", "Ratio of the means"], rows)


def _phases(results: Results) -> str:
    rows = []
    for subject in results.subjects("phases"):
        times = [results.pool("phases", "us", subject).phase(name) for name in PHASES]
        whole = sum(time or 0.0 for time in times)
        shares = (ratio(time, whole) for time in times)
        rows.append(
            [subject, figure(whole or None, "ms"), *("-" if one is None else f"{one:.0%}" for one in shares)]
        )
    return table(["On", "Mean step", *PHASES.values()], rows)


def _memory(results: Results) -> str:
    rows = []
    for contender in WEIGHED.values():
        if (pool := results.pool("memory", contender.name)).turns:
            sizes = (figure(size, "MB") for size in (pool.memory, pool.added_memory))
            rows.append([_title(contender, pool), pool.turns[0].subject, *sizes])
    return table(["Contender", "On", "PSS", "Each env beyond the first"], rows)


def _title(contender: Contender, pool: Pool) -> str:
    return f"{contender.title}, {pool.turns[-1].envs} pages" if contender.wide else contender.title


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, as the docs write them."""
    first, *others = (f"| {' | '.join(line)} |" for line in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])

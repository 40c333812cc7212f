"""A run's results as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from .contenders import ON_APPS, ON_TASKS, WEIGHED, Contender
from .phases import PHASES
from .results import Pool, Results, geometric_mean, ratio
from .targets import Target, targets

BUSY_CORES = 0.3
"""Other load beyond which the times on MiniWoB++ are called into doubt."""

_SCALES = {"": 1.0, "x": 1.0, "%": 100.0, "ms": 1e3, "MB": 1e-6, "GB": 1e-9}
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
            sections += [f"### {heading}", *_suite(results, suite, contenders)]
    if results.subjects("phases"):
        sections += ["### Where a step's time goes", _phases(results)]
    if results.subjects("memory"):
        sections += ["### Memory", _memory(results)]
    if results.failures:
        sections += ["### Failures", "\n".join(f"```\n{failure}\n```" for failure in results.failures)]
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
    loads = [turn.other_load for turn in results.turns if turn.suite == "miniwob"]
    if (load := ratio(sum(loads), len(loads)) or 0) > BUSY_CORES:
        text += f"\n\n**Other programs kept {load:.1f} cores busy, so these times are not to be trusted.**"
    return text


def _targets(results: Results) -> Iterator[str]:
    rows = [
        _target_row(target) for target in targets(results) if target.value is not None or any(target.parts)
    ]
    if rows:
        yield "### Targets"
        yield table(["Figure", "Measured", "Least to most", "Target", "Verdict"], rows)


def _target_row(target: Target) -> list[str]:
    parts = sorted(part for part in target.parts if part is not None)
    spread = " to ".join(figure(part, target.unit) for part in (parts[0], parts[-1])) if parts[1:] else "-"
    unit = target.unit if target.unit in ("x", "%") else f" {target.unit}"
    bound = f"{'at least' if target.at_least else 'under'} {target.bound * _SCALES[target.unit]:g}{unit}"
    return [target.title, figure(target.value, target.unit), spread, bound, target.verdict]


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
    for turn in results.turns:
        if turn.suite == "memory":
            title = _title(WEIGHED[turn.contender], Pool([turn]))
            sizes = (turn.memory, ratio(turn.memory, turn.envs))
            rows.append([title, turn.subject, *(figure(size, "MB") for size in sizes)])
    for contender in ON_APPS.values():
        if most := results.pool("apps", contender.name).memory:
            rows.append([contender.title, "its heaviest app", figure(most, "MB"), figure(most, "MB")])
    return table(["Contender", "On", "PSS", "For each env"], rows)


def _title(contender: Contender, pool: Pool) -> str:
    return f"{contender.title}, {pool.turns[0].envs} pages" if contender.wide else contender.title


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table whose columns line up."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

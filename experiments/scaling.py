"""What a step costs as the page grows tenfold, and tenfold again.

The cost is processor time, of this process and the browser together, so other load on the machine
changes it little. Exits with 1 if a page ten times larger costs more than twelve times as much.
"""

import argparse
import contextlib
import functools
import http.server
import itertools
import json
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import domgym

from .corpus.app import HOST
from .walking import (
    FORMAT,
    RESULTS,
    add_layout_option,
    browser_processes,
    layout_suffix,
    positive,
    print_table,
)

MOST_RATIO = 12
WARM_UP_STEPS = 3
SHAPES = {
    "table": (
        "<table>",
        "<tr><td><input type=checkbox aria-label='Pick {0}'><td><a href='/item/{0}'>Item {0}</a>"
        "<td>In stock<td><button>Edit</button>",
    ),
    "form": (
        "<form>",
        "<div><label for=f{0}>Field {0}</label><input id=f{0}><span class=error>Required</span></div>"
        "<label><input type=radio name=r{0} checked>Yes</label><label><input type=radio name=r{0}>No</label>",
    ),
    "cards": (
        "<style>.card {{ cursor: pointer }}"
        ".card i {{ display: none }} .card:hover i {{ display: inline }}</style>",
        "<div class=card onclick=''><h3>Card {0}</h3><p>Some words <i>and more</i></p>"
        "<span onclick=''>Like</span> <span onclick=''>Share</span></div>",
    ),
}
"""For each kind of page, its beginning and a row with three controls."""
BUTTON = "<form><button onclick='textContent++; return false'>0</button></form>"
"""It keeps the first slot: it submits a form, and with each new name it counts as untried."""


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(prog="python -m experiments.scaling", description=__doc__)
    parser.add_argument("--rows", type=positive, default=50, help="of the smallest page")
    parser.add_argument("--seconds", type=positive, default=3, help="of processor time on each page")
    parser.add_argument("--out", type=Path, default=RESULTS / "scaling", help="where results are kept")
    add_layout_option(parser)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    sizes = [options.rows * 10**power for power in range(3)]
    costs: dict[str, list[float]] = {}
    with _serving() as origin:
        for shape in SHAPES:
            costs[shape] = [
                _step_cost(f"{origin}/{shape}/{rows}", rows, options.seconds, options.layout)
                for rows in sizes
            ]
            path = options.out / f"{options.rows}{layout_suffix(options.layout)}.json"
            path.write_text(json.dumps({"format": FORMAT, "costs": costs}))
    ratios = {
        shape: [large / small for small, large in itertools.pairwise(row)] for shape, row in costs.items()
    }
    head = ("Page", *(f"{3 * rows:,} controls, ms" for rows in sizes), "Ratios")
    cells = (
        (shape, *(f"{1000 * cost:.1f}" for cost in row), ", ".join(f"{ratio:.1f}" for ratio in ratios[shape]))
        for shape, row in costs.items()
    )
    print_table([head, *cells])
    return 0 if max(map(max, ratios.values())) <= MOST_RATIO else 1


def _step_cost(url: str, rows: int, seconds: float, layout: int) -> float:
    """The processor seconds of one click that changes the page."""
    with contextlib.closing(domgym.ExploreEnv(url, max_steps=10**6, layout=layout)) as env:
        env.reset(seed=1)
        if len(env.view()["page"]["controls"]) != 3 * rows + 1:
            raise SystemExit(f"not every control of {url} was seen")
        click = env.layout.action_index("click", slot=0)
        for _ in range(WARM_UP_STEPS):
            env.step(click)
        processes = browser_processes()
        start, steps = _processor_seconds(processes), 0
        while steps < 5 or _processor_seconds(processes) - start < seconds:
            for _ in range(5):
                if env.step(click)[4]["outcome"] != "changed":
                    raise SystemExit(f"a click on {url} changed nothing")
            steps += 5
        return (_processor_seconds(processes) - start) / steps


def _processor_seconds(browser: list[psutil.Process]) -> float:
    return time.process_time() + sum(
        sum(process.cpu_times()[:2]) for process in browser if process.is_running()
    )


@functools.cache
def _page(path: str) -> bytes:
    _, shape, rows = path.split("/")
    beginning, row = SHAPES[shape]
    return f"<!doctype html>{BUTTON}{beginning.format()}{''.join(map(row.format, range(int(rows))))}".encode()


class _Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(_page(self.path) if self.path.count("/") == 2 else b"")

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def _serving() -> Iterator[str]:
    with http.server.ThreadingHTTPServer((HOST, 0), _Pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    sys.exit(main())

"""A React app with planted bugs, whose source can be written again with unrelated changes.

Each sort of bug is planted twice, with one message in two functions. A baseline knows one of the two.
"""

import json
import random
from dataclasses import dataclass
from string import Template


@dataclass(frozen=True)
class Sort:
    """A way to fail when `store.$key` is null. Unrelated statements may be put at `$edit`."""

    names: tuple[str, str]
    """The buttons of the known bug and of its twin."""
    code: str
    """Defines the component `$Name`."""


def _clicking(handler: str) -> str:
    return f"export function $Name() {{\n  $edit\n  return <button onClick={{{handler}}}>$Name</button>;\n}}"


SORTS = {
    "named function": Sort(
        ("Export", "Pay"),
        "function send$Name() {\n  $edit\n  show(store.$key.total);\n}\n" + _clicking("send$Name"),
    ),
    "arrow in JSX": Sort(("Share", "Print"), _clicking("() => show(store.$key.title.trim())")),
    "method": Sort(
        ("Archive", "Restore"),
        "class ${Name}Job {\n  constructor() { this.record = store.$key; }\n"
        "  run() {\n    $edit\n    return this.record.owner;\n  }\n}\n"
        + _clicking("() => show(new ${Name}Job().run())"),
    ),
    "async function": Sort(
        ("Sync", "Upload"),
        "async function start$Name() {\n  const reply = await Promise.resolve(store.$key);\n  $edit\n"
        "  show(reply.status);\n}\n" + _clicking("start$Name"),
    ),
    "minified name in the message": Sort(
        ("Flush", "Commit"),
        "function write$Name() {\n  const queue = store.$key ?? {};\n  $edit\n  queue.flush();\n"
        "  show(queue);\n}\n" + _clicking("write$Name"),
    ),
    "shared helper": Sort(("Quote", "Refund"), _clicking("() => show(money(store.$key))")),
    "library": Sort(("Schedule", "Remind"), _clicking('() => show(format(store.$key?.due ?? NaN, "PP"))')),
    "rendering": Sort(
        ("Preview", "History"),
        "function ${Name}Panel() {\n  $edit\n  return <p>{store.$key.rows.length} rows</p>;\n}\n"
        "export function $Name() {\n  const [isOpen, open] = useState(false);\n"
        "  return <><button onClick={() => open(true)}>$Name</button>"
        "<Boundary>{isOpen && <${Name}Panel />}</Boundary></>;\n}",
    ),
    "identical code": Sort(
        ("Approve", "Reject"),
        "function do$Name() {\n  show(focused().label);\n}\n" + _clicking("do$Name"),
    ),
}

KNOWN = frozenset(sort.names[0] for sort in SORTS.values())

IMPORTS = """import { useState } from "react";
import { format } from "date-fns";
import { Boundary, focused, money, note, show, store } from "./shared.jsx";
"""

SHARED = Template("""import { Component } from "react";
const record = { total: 1, title: "a", owner: "b", status: 2, price: 3, due: 0, rows: [], flush() {} };
export const store = Object.fromEntries($names.map((key) => [key, $broken.includes(key) ? null : record]));
$above
export function show(value) { window.shown = value; }
export function note(text) { window.notes = [text, ...(window.notes ?? [])].slice(0, 9); }
export function focused() { return store[document.activeElement.textContent.toLowerCase()]; }
export function money(item) { return item.price.toFixed(2); }
export class Boundary extends Component {
  state = {};
  static getDerivedStateFromError() { return { hasFailed: true }; }
  render() { return this.state.hasFailed ? null : this.props.children; }
}
""")

WORDS = ["amber", "basket", "cedar", "delta", "ember", "fjord", "garnet", "harbour", "indigo", "juniper"]
EDITED_SHARE = 0.1
"""Of the places within a bug's own function or component, those that a rebuild adds a statement at."""


def broken_buttons(dice: random.Random) -> frozenset[str]:
    """For each sort: the known bug alone, its twin alone, or both."""
    choices = [(0,), (0,), (1,), (0, 1)]
    return frozenset(sort.names[index] for sort in SORTS.values() for index in dice.choice(choices))


def sources(broken: frozenset[str], dice: random.Random | None) -> dict[str, str]:
    """The app's files by name. With `dice`, they have changes that have nothing to do with the bugs."""
    names = [name for sort in SORTS.values() for name in sort.names]
    keys = {"names": json.dumps(names).lower(), "broken": json.dumps(sorted(broken)).lower()}
    files = {"shared.jsx": SHARED.substitute(keys, above=_filler(dice, 2))}
    for sort in SORTS.values():
        # Both are in one file, so that its name does not tell them apart.
        parts = [_filler(dice, 3) + _feature(sort, name, dice) for name in sort.names]
        files[f"{sort.names[0]}.jsx"] = IMPORTS + "\n".join(parts) + "\n"
    imports = [
        f'import {{ {", ".join(sort.names)} }} from "./{sort.names[0]}.jsx";' for sort in SORTS.values()
    ]
    if dice:
        # Enough new modules, at times, for the minifier to need longer names.
        for number in range(dice.choice([0, 1, 3, 10])):
            files[f"extra{number}.js"] = _filler(dice, dice.choice([5, 400]))
            imports.append(f'import "./extra{number}.js";')
        dice.shuffle(imports)
    buttons = "".join(f"<{name} />" for name in names)
    files["main.jsx"] = "\n".join(
        [
            'import { createRoot } from "react-dom/client";',
            *imports,
            f'createRoot(document.getElementById("app")).render(<main><h1>Shop</h1>{buttons}</main>);\n',
        ]
    )
    return files


def _feature(sort: Sort, name: str, dice: random.Random | None) -> str:
    code = sort.code
    while "$edit" in code:
        edit = f'note("{dice.choice(WORDS)}");' if dice and dice.random() < EDITED_SHARE else ""
        code = code.replace("$edit", edit, 1)
    return Template(code).substitute(Name=name, key=name.lower())


def _filler(dice: random.Random | None, most: int) -> str:
    """Functions that the bundler must keep, and that no button runs."""
    if dice is None:
        return ""
    functions = []
    for _ in range(dice.randint(0, most)):
        first, second = dice.sample(WORDS, 2)
        name = f"{first}{dice.getrandbits(40)}"
        functions.append(
            f"// Counts the {first}.\nfunction {name}({first}) {{\n  return {first}.{second}.total + 1;\n}}\n"
            f"(window.plugins ??= []).push({name}, [{name}]);\n"
        )
    return "".join(functions)

"""From a number to the plan of an app."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from ..errors import UsageError
from .faults import KINDS, VARIANTS, Fault
from .vocabulary import FIELD_TYPES, NAMES, PLACES, SENTENCES, SUBJECTS, WORDS

STYLES = ("server-rendered", "single-page")


@dataclass(frozen=True)
class Field:
    """A field of a record. Every value is text, and a ticked box is `yes`."""

    name: str
    label: str
    type: str
    options: list[str]
    limit: int
    listed: bool
    """Whether the list shows it."""


@dataclass(frozen=True)
class Resource:
    """A kind of record, and how the app presents it."""

    noun: str
    singular: str
    path: str
    fields: list[Field]
    """The first is the title, which alone is required."""
    seeds: list[dict[str, str]]
    fault: str
    """A key of `VARIANTS`, or empty."""
    target: str
    """The type of the field that the fault is about."""
    locked: str
    """The type of a field that the edit form lacks."""
    member: str
    """What the limited role may do: `write`, `read` or `nothing`."""
    layout: str
    form: str
    confirm: str
    paging: str
    page_size: int
    dates: str
    detail: bool
    opens: bool
    """Server-rendered: saving leads to the record's page."""
    fetches: bool
    """Server-rendered: a script sends the forms."""
    refetches: bool
    """Single-page: the list is fetched after a write, instead of taken from its answer."""
    live: bool
    """Searching and filtering need no button."""
    search: bool
    filter: bool
    sorts: bool
    counts: bool
    totals: bool
    toggle: bool
    copies: bool
    quotes: bool
    pins: bool
    ages: bool
    markdown: bool

    def field(self, type: str) -> Field:
        """The one field of this type."""
        return next(field for field in self.fields if field.type == type)

    def inputs(self, is_edit: bool) -> list[Field]:
        """The fields of a form."""
        return [field for field in self.fields if not (is_edit and field.type == self.locked)]


@dataclass(frozen=True)
class App:
    """A generated app."""

    number: int
    style: str
    name: str
    hash_routes: bool
    currency: str
    words: dict[str, str]
    resources: list[Resource]

    @property
    def has_login(self) -> bool:
        """Whether it has an admin and a limited role."""
        return any(resource.member != "write" for resource in self.resources)

    @property
    def faults(self) -> list[Fault]:
        """What is planted in it."""
        return [
            Fault(kind, variant, resource.noun, VARIANTS[resource.fault].description)
            for resource in self.resources
            if resource.fault
            for kind, variant in [resource.fault.split("/")]
        ]


def plan(
    number: int, *, style: str | None = None, faults: Sequence[str] | None = None, healthy: bool = False
) -> App:
    """The app with this number.

    Args:
        style: One of `STYLES`, instead of the number's.
        faults: Kinds, or keys of `VARIANTS`, instead of the number's. The app then has one kind of record for
            each, and a login only for `access`.
        healthy: The twin, which is the same app without its faults.
    """
    if isinstance(number, bool) or not isinstance(number, int) or number < 0:
        raise UsageError(f"number is {number!r}, but must be an integer from 0 up")
    if style not in (None, *STYLES):
        raise UsageError(f"style is {style!r}, but must be {' or '.join(STYLES)}")
    if faults is not None and (isinstance(faults, str) or not 1 <= len(faults) <= len(SUBJECTS)):
        raise UsageError(f"faults is {faults!r}, but must be a list of 1 to {len(SUBJECTS)} names")
    random = Random(number)
    drawn_style, kinds = random.choice(STYLES), random.sample(KINDS, random.randint(2, 4))
    names = [_variant(random, name) for name in faults or kinds]
    if faults is None:
        names += [""] * random.randint(0, 4 - len(names))
        random.shuffle(names)
    has_roles = faults is None and random.random() < 0.2
    resources = [
        _resource(random, noun, name, has_roles)
        for noun, name in zip(random.sample(list(SUBJECTS), len(names)), names, strict=True)
    ]
    return App(
        number=number,
        style=style or drawn_style,
        name=random.choice(NAMES),
        hash_routes=random.random() < 0.5,
        currency=random.choice("$€£"),
        words={key: random.choice(choices) for key, choices in WORDS.items()},
        resources=[replace(resource, fault="") for resource in resources] if healthy else resources,
    )


def _variant(random: Random, wanted: str) -> str:
    names = [name for name in VARIANTS if wanted in (name, name.partition("/")[0])]
    if not names:
        raise UsageError(f"no fault is called {wanted!r}", f"use a kind, or one of {', '.join(VARIANTS)}")
    return random.choice(names)


def _resource(random: Random, noun: str, fault: str, has_roles: bool) -> Resource:
    chances = {"detail": 0.6, "opens": 0.3, "fetches": 0.3, "refetches": 0.6, "live": 0.6, "search": 0.5}
    chances |= {"filter": 0.3, "sorts": 0.6, "counts": 0.7, "totals": 0.4, "toggle": 0.3, "copies": 0.2}
    chances |= {"quotes": 0.7, "pins": 0.25, "ages": 0.4, "markdown": 0.4}
    traits: dict[str, Any] = {name: random.random() < chance for name, chance in chances.items()}
    traits |= {
        "target": "",
        "locked": "",
        "member": random.choice(("write", "read", "nothing")) if has_roles else "write",
        "layout": random.choice(("table", "table", "list", "cards")),
        "form": random.choice(("inline", "dialog", "page")),
        "confirm": random.choice(("", "native", "dialog")),
        "paging": random.choice(("", "", "pages", "more")),
        "page_size": random.choice((5, 8, 10)),
        "dates": random.choice(("", "medium", "long")),
    }
    traits |= VARIANTS[fault].needs if fault else {}
    traits["sorts"] &= traits["layout"] == "table"
    traits["opens"] &= traits["detail"]
    uses = {"totals": "amount", "filter": "select", "toggle": "checkbox"}
    listed = {"title", traits["target"], *(type for trait, type in uses.items() if traits[trait])}
    others = random.sample(FIELD_TYPES[1:], random.randint(2, 3))
    listed |= set(others[:1] if traits["detail"] else others)
    subject = SUBJECTS[noun]
    fields = [
        Field(
            name=label.lower().replace(" ", "_"),
            label=label,
            type=type,
            options=subject.options.split(",") if type == "select" else [],
            limit=2000 if type == "textarea" else 120,
            listed=type in listed,
        )
        for type, label in zip(FIELD_TYPES, subject.labels.split(","), strict=True)
        if type in listed or type in others
    ]
    count = 2 * traits["page_size"] + random.randint(2, 4) if traits["paging"] else random.randint(4, 6)
    titles = [f"{title} ({place})" for title in subject.titles.split(",") for place in PLACES]
    seeds = [
        {field.name: _seed(random, field, title, index) for field in fields}
        for index, title in enumerate(random.sample(titles, count))
    ]
    path = f"/admin/{noun}" if traits["member"] == "nothing" else f"/{noun}"
    return Resource(noun, subject.singular, path, fields, seeds, fault, **traits)


def _seed(random: Random, field: Field, title: str, index: int) -> str:
    # Amounts have one to four digits before the point, so their order as text is not their order.
    whole = random.randrange(10 ** (index % 4), 10 ** (index % 4 + 1)) // (1 + index % 4) + 1
    return {
        "title": title,
        "text": "" if index == 1 else f"{random.choice('ABKMRT')}-{random.randint(100, 999)}",
        "textarea": random.choice(SENTENCES),
        "amount": f"{whole}.{random.choice(('00', '25', '50', '99'))}",
        "date": f"2025-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
        "select": field.options[index % 3] if field.options else "",
        "checkbox": random.choice(("", "yes")),
        "email": f"{random.choice(PLACES).lower()}{index}@example.com",
    }[field.type]

"""The faults that can be planted, and what each needs of the kind of record that carries it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Fault:
    """A planted fault. A kind of record carries at most one, so none hides another."""

    kind: str
    variant: str
    noun: str
    """The plural that is in the address of every page and request for this kind of record."""
    description: str


@dataclass(frozen=True)
class Variant:
    """One way to have a kind of fault."""

    description: str
    needs: dict[str, Any]
    """Attributes of `Resource`. The healthy twin has them too."""


def _variant(description: str, **needs: Any) -> Variant:
    return Variant(description, needs)


VARIANTS = {
    "lost-write/create": _variant("A new record is shown, and never stored.", refetches=False),
    "lost-write/edit": _variant("An edit is shown, and never stored.", refetches=False),
    "lost-write/field": _variant("One field is shown, and never stored.", refetches=False, target="text"),
    "lost-write/delete": _variant("A deleted record comes back.", refetches=False),
    "lost-write/other-field": _variant(
        "An edit empties the field that its form lacks.", target="email", locked="email"
    ),
    "lost-write/other-record": _variant("An edit also changes the record before it."),
    "stale-view/added": _variant("The list lacks a new row until a reload.", opens=False),
    "stale-view/edited": _variant("An edited row keeps its old values until a reload.", opens=False),
    "stale-view/deleted": _variant("A deleted row stays until a reload."),
    "stale-view/count": _variant("The count ignores a write until a reload.", counts=True, opens=False),
    "stale-view/total": _variant("The total ignores a write until a reload.", totals=True, opens=False),
    "garbled/escaped": _variant("The title is escaped twice."),
    "garbled/mojibake": _variant("The title's UTF-8 is read as Windows-1252."),
    "garbled/truncated": _variant("The title is cut to 20 characters without a word."),
    "garbled/date": _variant("West of Greenwich, a date shows a day early.", target="date", dates="medium"),
    "garbled/amount": _variant("An amount loses its cents.", target="amount"),
    "markup/list": _variant("The list shows a title as HTML."),
    "markup/detail": _variant("A record's page shows a field as HTML.", detail=True, target="text"),
    "markup/message": _variant("The message after a write shows the title as HTML.", quotes=True),
    "markup/search": _variant("The results show the search text as HTML.", search=True),
    "silent-failure/save": _variant("A save that failed is reported as done.", fetches=True),
    "silent-failure/delete": _variant("A row goes although deleting it failed.", fetches=True),
    "silent-failure/toggle": _variant("A row's box stays changed although saving it failed.", toggle=True),
    "race/search": _variant("A late answer replaces a newer search's results.", search=True, live=True),
    "race/filter": _variant("A late answer replaces a newer filter's results.", filter=True, live=True),
    "double-submit/create": _variant("A double click on the form's button adds two records."),
    "double-submit/copy": _variant("A double click on a row's button makes two copies.", copies=True),
    "paging/skips": _variant("A record is missed between the first two pages.", paging="pages", counts=True),
    "paging/repeats": _variant("The second page repeats the last record of the first.", paging="pages"),
    "paging/more-repeats": _variant("Loading more repeats a record.", paging="more"),
    "paging/last-page": _variant("A last page that is not full is missing.", paging="pages", counts=True),
    "paging/sorted-as-text": _variant(
        "Amounts are sorted as text.", layout="table", sorts=True, target="amount"
    ),
    "paging/sorted-by-page": _variant(
        "Each page is sorted on its own.", layout="table", sorts=True, paging="pages"
    ),
    "bad-text/undefined": _variant("An empty field shows as undefined.", target="text"),
    "bad-text/nan": _variant("The average of no results is NaN.", search=True, totals=True),
    "bad-text/object": _variant("A record's page shows its author as [object Object].", detail=True),
    "bad-text/template": _variant("The message after a write is an unrendered template.", quotes=True),
    "access/link": _variant("The member's menu leads to the admin's list.", member="nothing"),
    "access/list": _variant("The member gets the admin's list by its address.", member="nothing"),
    "access/record": _variant(
        "The member gets one of the admin's records by its address.", member="nothing", detail=True
    ),
    "access/button": _variant("The member has a delete button, and it works.", member="read"),
    "access/request": _variant("The member has no buttons, but the server takes its writes.", member="read"),
}
"""Each by its name, `KIND/VARIANT`."""

KINDS = tuple(dict.fromkeys(name.partition("/")[0] for name in VARIANTS))

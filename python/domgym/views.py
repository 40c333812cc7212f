"""The types of `env.unwrapped.view()`. At run time they are plain dictionaries."""

from typing import Any, NotRequired, TypedDict


class Control(TypedDict):
    """One thing that a person could act on."""

    id: int
    """Lasts across re-rendering and reloads."""
    role: str
    name: str
    context: str
    """Text close by: the row or group that it stands in."""
    value: str
    rect: list[float]
    """x, y, width and height, in CSS pixels from the viewport's top left corner."""
    path: str
    href: str | None
    form: int | None
    """Shared by the controls of one form."""
    overlay: int | None
    """The index in the page's `overlays` of the one that holds it."""
    flags: list[str]
    """What is true of it now, such as `checked`, `disabled` or `in_view`."""
    field: dict[str, Any] | None
    """The constraints on a text field, slider or file input."""
    options: list[dict[str, Any]]
    """The choices of a select."""


class Cell(TypedDict):
    """Where a cell stands in its table. Both count from 0, header rows included."""

    row: int
    column: int
    header: bool


class Looks(TypedDict):
    """Colour, size, shape and emphasis."""

    color: list[int] | None
    """The red, green and blue of its text, or of a shape's fill."""
    background: list[int] | None
    font_size: float
    bold: bool
    italic: bool
    underlined: bool
    struck: bool
    bordered: bool
    shape: str | None
    """If it has no text: `rectangle`, `circle`, `triangle`, `polygon`, `line` or `path`."""


class Node(TypedDict):
    """One part of a page's content."""

    kind: str
    """Such as `heading`, `text`, `table`, `row`, `cell`, `message`, `picture`, `shape` or `control`."""
    parent: int | None
    """The index of the node that holds it, which comes before it."""
    text: str
    """What it reads, unless other nodes hold its text. That of a picture is its description."""
    control: int | None
    """The index in the page's `controls` of the control that it is."""
    rect: list[float]
    in_view: bool
    cell: Cell | None
    looks: Looks | None
    """Nodes that only hold others have none, nor have most of those that are out of view."""
    picture: str
    """The name of the file that it shows, without folder or extension."""


class Page(TypedDict):
    """All that was seen on a page at the end of a step, frames included."""

    url: str
    title: str
    status: int | None
    text: str
    """The visible text, with white space folded."""
    controls: list[Control]
    """Every visible control, in document order, whether or not it got a slot."""
    content: NotRequired[list[Node]]
    """In layout 2, what the page says and shows: a tree, in document order."""
    overlays: list[dict[str, Any]]
    surfaces: list[dict[str, Any]]
    """The `rect` and `path` of each large canvas or SVG drawing in view."""
    errors: list[str]
    """Error messages that the page shows."""
    notices: list[str]
    """Status messages shown during the step, including those that have gone again."""
    loading: bool
    scroll: dict[str, float]
    can_go_back: bool
    pending_requests: int
    failed_requests: int
    warnings: list[str]
    """Limits that the page went past, and deadlines that passed."""
    is_popup: bool
    """Whether another tab opened this one."""
    hindrances: NotRequired[list[Any]]
    """What kept the step from seeing or using the app as a person would, such as `rate-limit`."""


class Item(TypedDict, total=False):
    """What a slot holds: exactly one of these."""

    control: int
    """An index into the page's `controls`."""
    choice: dict[str, Any]
    """An option of the pending select: its `index` and `text`."""
    span: dict[str, Any]
    """A part of the goal, to be typed: its `text` and `start`."""
    node: int
    """An index into the page's `content`. It takes no action."""
    surface: int
    """An index into the page's `surfaces`."""
    page: dict[str, Any]
    """The page itself, in slot 0 while a shortcut awaits its keys. It is empty."""
    text: dict[str, Any]
    """A text of the page, to be typed: its `text`, and the `node` that shows it."""
    keys: dict[str, Any]
    """Keys to press one after another: their `text`, such as `Control+a Delete`."""
    stroke: dict[str, Any]
    """A point to click or a path to drag along: its `points`, each an x and a y in the viewport."""


class Slot(TypedDict):
    """One row of `elements`."""

    item: Item
    tries: dict[str, Any]
    """How often it was tried, and to what effect."""


class Record(TypedDict):
    """An action that was taken."""

    verb: str
    description: str
    outcome: str
    target: NotRequired[dict[str, Any]]
    """The control acted on. Its `rect` is measured from the top of the document."""
    onto: NotRequired[dict[str, Any]]
    value: NotRequired[str]
    recipe: NotRequired[str]
    obstacle: NotRequired[str]


class View(TypedDict):
    """An observation as people, rules and your own encoder read it."""

    page: Page
    goal: str | None
    slots: list[Slot]
    pending: str | None
    """The verb that awaits its argument. What it acts on is in slot 0, and the arguments follow."""
    labels: list[str]
    state: int
    """Names the state. Near-duplicates of a page share it."""
    state_visits: int
    page_tries: list[int]
    history: list[Record]
    """The last actions, latest first."""

"""Draws what the agent sees and what it last did, and shows that to a person."""

import contextlib
import functools
import io
import sys
import time
from collections.abc import Callable
from typing import Any, TypeAlias

from PIL import Image, ImageDraw, ImageFont

from .views import Item, Page, Record, View

CAPTION_HEIGHT = 48
"""The strip below the viewport that holds the goal and the last action."""

_Box: TypeAlias = tuple[float, float, float, float]
_Font: TypeAlias = ImageFont.FreeTypeFont | ImageFont.ImageFont

_USABLE, _UNUSABLE, _CONTENT, _ACTED_ON, _DARK = "#1a73e8", "#9aa0a6", "#188038", "#e8271a", "#202124"
_OUT_OF_USE = frozenset({"covered", "disabled", "forbidden"})
# Pillow's own font is the last resort, since it has only Latin letters.
_FONTS = ("NotoSansCJK-Regular.ttc", "Hiragino Sans GB.ttc", "wqy-microhei.ttc", "DejaVuSans.ttf")
_MARGIN = 6
_LONGEST_CAPTION = 400


def draw(screenshot: bytes | None, view: View, viewport: tuple[int, int]) -> Image.Image:
    """The viewport, grey if there is no screenshot, with each slot's item and the last action marked."""
    width, height = viewport
    frame = Image.new("RGB", (width, height + CAPTION_HEIGHT), _UNUSABLE)
    if screenshot is not None:
        frame.paste(Image.open(io.BytesIO(screenshot)))
    canvas = ImageDraw.Draw(frame)
    items = [slot["item"] for slot in view["slots"]]
    marks = {slot: mark for slot, item in enumerate(items) if (mark := _mark_of(item, view["page"]))}
    # The last first, so that content does not hide controls.
    for slot, (box, colour) in reversed(marks.items()):
        canvas.rectangle(box, outline=colour)
        if "stroke" in items[slot]:
            canvas.line([tuple(point) for point in items[slot]["stroke"]["points"]], colour)
    if view["history"]:
        _mark_action(canvas, view["history"][0], view)
    for slot, (box, colour) in reversed(marks.items()):
        _number(canvas, box, colour, slot, width)

    canvas.rectangle((0, height, *frame.size), fill=_DARK)
    for row, text in enumerate([view["goal"] or view["page"]["url"], caption(view)]):
        line = _fitted(text, _font(14), width - 2 * _MARGIN)
        canvas.text((_MARGIN, height + 14 + 20 * row), line, "white", _font(14), anchor="lm")
    return frame


def caption(view: View) -> str:
    """The last action and its outcome, in one line."""
    return "{outcome}: {description}".format_map(view["history"][0]) if view["history"] else "start"


class Viewer:
    """Shows frames in a window, no faster than a person can follow. With no display, it prints captions."""

    def __init__(self, frames_per_second: float) -> None:
        self._interval = 1 / frames_per_second
        self._shown_at = -self._interval
        self._label = _open_window()

    def show(self, view: View, draw_frame: Callable[[], Image.Image]) -> None:
        """Put a frame in the window. With none, or once a person has closed it, print the caption."""
        if self._label is None:
            self._limit_rate()
            print(_printable(caption(view)), file=sys.stderr)
            return
        import tkinter

        from PIL import ImageTk

        frame = draw_frame()
        self._limit_rate()
        try:
            # Tk shows a picture only for as long as Python holds it.
            self._picture = ImageTk.PhotoImage(frame, master=self._label)
            self._label.configure(image=self._picture)
            self._label.update()
        except tkinter.TclError:
            self._label = None

    def close(self) -> None:
        if self._label is not None:
            import tkinter

            with contextlib.suppress(tkinter.TclError):
                self._label.master.destroy()
            self._label = None

    def _limit_rate(self) -> None:
        time.sleep(max(0.0, self._shown_at + self._interval - time.monotonic()))
        self._shown_at = time.monotonic()


def _open_window() -> Any:
    """A label in a window of its own, or None where there is no Tk or no display."""
    try:
        import tkinter
    except ImportError:
        return None
    try:
        window = tkinter.Tk()
    except tkinter.TclError:
        return None
    window.title("domgym")
    label = tkinter.Label(window, borderwidth=0)
    label.pack()
    return label


def _mark_of(item: Item, page: Page) -> tuple[_Box, str] | None:
    """The box and the colour of a slot's item, if it has a place in the viewport."""
    if "control" in item:
        control = page["controls"][item["control"]]
        colour = _USABLE if _OUT_OF_USE.isdisjoint(control["flags"]) else _UNUSABLE
        return (_corners(control["rect"]), colour) if "in_view" in control["flags"] else None
    if "surface" in item:
        return _corners(page["surfaces"][item["surface"]]["rect"]), _USABLE
    if "stroke" in item:
        x, y = item["stroke"]["points"][0]
        return (x - 2, y - 2, x + 2, y + 2), _USABLE
    if "node" in item or "text" in item:
        node = page["content"][item["node"] if "node" in item else item["text"]["node"]]
        return (_corners(node["rect"]), _CONTENT if "node" in item else _USABLE) if node["in_view"] else None
    return None


def _number(canvas: ImageDraw.ImageDraw, box: _Box, colour: str, slot: int, width: int) -> None:
    # At the top right corner, since text starts at the left.
    corner = (min(box[2], width) - 1, max(box[1], 5))
    left, top, right, bottom = canvas.textbbox(corner, str(slot), _font(10), anchor="rm")
    canvas.rectangle((left - 1, top - 2, right + 1, bottom + 1), fill=colour)
    canvas.text(corner, str(slot), "white", _font(10), anchor="rm")


def _mark_action(canvas: ImageDraw.ImageDraw, record: Record, view: View) -> None:
    page = view["page"]
    present = {control["id"]: control["rect"] for control in page["controls"]}
    centres = []
    for target in filter(None, [record.get("target"), record.get("onto")]):
        if target["id"] in present:
            left, top, right, bottom = _corners(present[target["id"]])
        elif record["outcome"] != "navigated":
            left, top, right, bottom = _corners(target["rect"], scrolled=page["scroll"]["top"])
        else:
            continue
        canvas.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline=_ACTED_ON, width=3)
        centres.append(((left + right) / 2, (top + bottom) / 2))
    if len(centres) == 2:
        canvas.line(centres, _ACTED_ON, width=2)


def _corners(rect: list[float], scrolled: float = 0.0) -> _Box:
    x, y, width, height = rect
    return x, y - scrolled, x + max(width, 1), y - scrolled + max(height, 1)


def _fitted(text: str, font: _Font, width: int) -> str:
    line = _printable(text[:_LONGEST_CAPTION])
    while len(line) > 1 and (length := font.getlength(line)) > width:
        line = line[: min(len(line) - 2, int(len(line) * width / length))] + "…"
    return line


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


@functools.cache
def _font(size: int) -> _Font:
    for name in _FONTS:
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)

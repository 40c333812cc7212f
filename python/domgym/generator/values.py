"""Checks what a form sent, and brings it into the form in which it is stored."""

import html
import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal, InvalidOperation

from .planning import Field, Resource

MOST = 1_000_000


class InvalidError(Exception):
    """A value is refused. The message is for the app's user."""


def cleaned(resource: Resource, fields: Sequence[Field], sent: Mapping[str, str]) -> dict[str, str]:
    """The value to store for each of the fields."""
    return {
        field.name: _garbled(resource, field, _clean(field, sent.get(field.name, ""))) for field in fields
    }


def markdown(text: str) -> str:
    """The HTML for bold, italics and code. Tags stay text."""
    text = html.escape(text)
    for mark, name in ((r"\*\*", "strong"), (r"\*", "em"), ("`", "code")):
        text = re.sub(rf"{mark}([^*`<\n]+){mark}", rf"<{name}>\1</{name}>", text)
    return text.replace("\n", "<br>")


def _clean(field: Field, text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not text:
        if field.type == "title":
            raise InvalidError(f"{field.label} is required.")
        return ""
    if len(text) > field.limit:
        raise InvalidError(f"{field.label} must have at most {field.limit} characters.")
    match field.type:
        case "amount":
            return _amount(field, text)
        case "date":
            try:
                return date.fromisoformat(text).isoformat()
            except ValueError:
                raise InvalidError(f"{field.label} must be a date.") from None
        case "email" if not re.fullmatch(r"[^@\s]+@[^@\s]+", text):
            raise InvalidError(f"{field.label} must be an email address.")
        case "email":
            return text.lower()
        case "select" if text not in field.options:
            raise InvalidError(f"{field.label} must be one of the choices.")
        case "checkbox":
            return "yes"
    return text.upper() if field.name in ("code", "reference") else text


def _amount(field: Field, text: str) -> str:
    try:
        amount = Decimal(text)
        if 0 <= amount <= MOST and amount == round(amount, 2):
            return f"{abs(amount):.2f}"
    except InvalidOperation:
        pass
    raise InvalidError(f"{field.label} must be from 0 to {MOST:,}, with at most two decimals.")


def _garbled(resource: Resource, field: Field, text: str) -> str:
    match resource.fault, field.type:
        case "garbled/escaped", "title":
            return html.escape(text)
        case "garbled/mojibake", "title":
            return text.encode().decode("cp1252", "replace")
        case "garbled/truncated", "title":
            return text[:20]
        case "garbled/amount", "amount" if text:
            return f"{int(Decimal(text))}.00"
    return text

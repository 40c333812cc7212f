# mypy: disable-error-code="import-not-found, import-untyped"
"""File a few tickets in the Trac project of the current folder. `trac-admin` has no command for that."""

from pathlib import Path

from trac.env import Environment
from trac.ticket.model import Ticket

TICKETS = (
    ("defect", "critical", "Two boats can book the same berth", "Seen when both pay within a second."),
    ("defect", "major", "Invoice total ignores the discount", "A week's stay should cost 10% less."),
    ("enhancement", "minor", "Show tide times in the calendar", "Skippers ask for this at every check-in."),
    ("task", "major", "Translate the booking form", "French and Dutch come first."),
    ("defect", "trivial", "Typo on the receipt", "It says 'habour'."),
)


def main() -> None:
    """File the tickets."""
    project = Environment(str(Path.cwd()))
    for kind, priority, summary, description in TICKETS:
        ticket = Ticket(project)
        ticket.populate({"type": kind, "priority": priority, "summary": summary, "description": description})
        ticket.populate({"status": "new", "reporter": "maria", "milestone": "milestone1"})
        ticket.insert()
    project.shutdown()


if __name__ == "__main__":
    main()

# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_roundup.py seed|PORT [MAIL_PORT]`: fill or serve the Roundup tracker in the current folder."""

import sys
from pathlib import Path

import waitress
from roundup import date, instance
from roundup.cgi.client import Client
from roundup.cgi.wsgi_handler import RequestDispatcher

PEOPLE = ("Maria Lund", "Tom Reyes", "Priya Nair")

# Title, priority, status, keyword, who is to do it, and the messages.
ISSUES = (
    (
        "Renewing a loan charges a fine",
        "critical",
        "in-progress",
        "loans",
        "admin",
        ("It was not overdue.", "It happens after midnight."),
    ),
    (
        "Search ignores accents",
        "bug",
        "chatting",
        "catalogue",
        "tom",
        ("Bronte finds nothing.", "Nor does Garcia."),
    ),
    ("Reserve a book from the list", "feature", "unread", "loans", None, ("It takes four clicks today.",)),
    ("The scanner drops the last digit", "urgent", "testing", "desk", "priya", ("The log is attached.",)),
    ("Show covers on receipts", "wish", "deferred", "desk", None, ("Children would like it.",)),
    ("Typo in the reminder", "bug", "resolved", "loans", "maria", ("It says 'libary'.", "Corrected.")),
)


def seed() -> None:
    """Add three people, and six issues with messages, keywords and a file."""
    db = instance.open(str(Path.cwd())).open("admin")
    people = []
    for realname in PEOPLE:
        name = realname.split()[0].lower()
        people.append(
            db.user.create(username=name, realname=realname, address=f"{name}@example.com", roles="User")
        )
    for keyword in ("catalogue", "desk", "loans"):
        db.keyword.create(name=keyword)
    for title, priority, status, keyword, assignee, texts in ISSUES:
        messages = [
            db.msg.create(author=author, date=date.Date("."), content=text)
            for author, text in zip(people, texts, strict=False)
        ]
        fields = {"priority": priority, "status": status, "keyword": [keyword], "assignedto": assignee}
        db.issue.create(title=title, messages=messages, **fields)
    log = db.file.create(
        name="scanner.txt", type="text/plain", content="read 978014143951, expected 13 digits\n"
    )
    db.issue.set("4", files=[log])
    db.commit()
    db.close()


def serve(port: int, mail_port: int = 0) -> None:
    """Serve the tracker, with its links pointing at this copy."""
    # Roundup would mail a traceback, and log nothing.
    Client.send_error_to_admin = lambda _client, _subject, _html, text: print(text, file=sys.stderr)
    app = RequestDispatcher(str(Path.cwd()))
    app.tracker.config["TRACKER_WEB"] = f"http://127.0.0.1:{port}/"
    if mail_port:
        for key, value in {"MAIL_DEBUG": "", "MAIL_HOST": "127.0.0.1", "MAIL_PORT": mail_port}.items():
            app.tracker.config[key] = value
    waitress.serve(app, host="127.0.0.1", port=port)


if __name__ == "__main__":
    if sys.argv[1] == "seed":
        seed()
    else:
        serve(*map(int, sys.argv[1:]))

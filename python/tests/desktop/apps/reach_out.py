"""Tries to reach what its arguments name, and shows how each try went."""

import os
import socket
import sys
from pathlib import Path

from PyQt5 import QtWidgets as Qt

home, port, socket_file = sys.argv[1:]
tries = {
    "write-home": lambda: Path(home, "planted").write_text("x"),
    "read-home": lambda: Path(home, "diary").read_text(),
    "write-folder": lambda: Path("planted").write_text("x"),
    "server": lambda: socket.create_connection(("127.0.0.1", int(port)), timeout=5),
    "socket": lambda: socket.socket(socket.AF_UNIX).connect(socket_file),
    "variable": lambda: os.environ["SHOP_TOKEN"],
    "own-home": lambda: (Path.home() / "notes").write_text("x"),
}


def outcome(name):
    try:
        tries[name]()
    except (OSError, KeyError):
        return f"{name}:refused"
    return f"{name}:done"


print(*map(outcome, tries))
if "DISPLAY" in os.environ:
    app, label = Qt.QApplication([]), Qt.QWidget()
    Qt.QVBoxLayout(label).addWidget(Qt.QLabel(" ".join(map(outcome, tries))))
    label.show()
    app.exec()

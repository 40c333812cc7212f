"""An address book in Qt 5. Its argument names a fault to plant, and `contacts_gtk.py` is the same in GTK."""

import sys

from PyQt5 import QtWidgets as Qt
from store import Store

store = Store(sys.argv[1:])
app, others = Qt.QApplication([]), []


def show():
    table.setRowCount(len(store.contacts))
    for row, contact in enumerate(store.contacts):
        for column, text in enumerate(contact):
            table.setItem(row, column, Qt.QTableWidgetItem(text))


def ask(title, index=None):
    dialog = Qt.QDialog(window, windowTitle=title)
    form, fields = Qt.QFormLayout(dialog), [Qt.QLineEdit(), Qt.QLineEdit()]
    for row, (label, field) in enumerate(zip(["Name:", "City:"], fields, strict=True)):
        field.setText("" if index is None else store.contacts[index][row])
        form.addRow(label, field)
    buttons = Qt.QDialogButtonBox.Cancel | Qt.QDialogButtonBox.Save
    form.addRow(Qt.QDialogButtonBox(buttons, accepted=dialog.accept, rejected=dialog.reject))
    if dialog.exec():
        store.save([field.text() for field in fields], index)
        show()


def open_notes():
    others.append(Qt.QWidget(windowTitle="Notes"))
    Qt.QVBoxLayout(others[-1]).addWidget(Qt.QCheckBox("Pinned"))
    others[-1].show()


window, table = Qt.QMainWindow(windowTitle="Contacts"), Qt.QTableWidget(0, 2)
file, tools = window.menuBar().addMenu("File"), window.menuBar().addMenu("Tools")
file.addAction("New contact", lambda: ask("New contact"))
file.addAction("Quit", app.quit)
tools.addAction("Notes", open_notes)
tools.addMenu("More").addAction("Check", store.check)
table.setHorizontalHeaderLabels(["Name", "City"])
table.setEditTriggers(Qt.QTableWidget.NoEditTriggers)
table.verticalHeader().hide()
table.cellDoubleClicked.connect(lambda row, _: ask("Edit contact", row))
window.setCentralWidget(table)
window.resize(500, 400)
show()
window.show()
app.exec()

"""An address book in GTK 3. Its argument names a fault to plant, and `contacts_qt.py` is the same in Qt."""

import sys

import gi
from store import Store

gi.require_version("Gtk", "3.0")
from gi.repository import Gtk  # noqa: E402

store = Store(sys.argv[1:])
rows = Gtk.ListStore(str, str)


def show():
    rows.clear()
    for contact in store.contacts:
        rows.append(contact)


def ask(title, index=None):
    dialog = Gtk.Dialog(title=title, transient_for=window, modal=True)
    dialog.add_buttons("Cancel", Gtk.ResponseType.CANCEL, "Save", Gtk.ResponseType.OK)
    grid, fields = Gtk.Grid(), [Gtk.Entry(), Gtk.Entry()]
    for row, (label, field) in enumerate(zip(["Name:", "City:"], fields, strict=True)):
        field.set_text("" if index is None else store.contacts[index][row])
        grid.attach(Gtk.Label(label=label), 0, row, 1, 1)
        grid.attach(field, 1, row, 1, 1)
    dialog.get_content_area().add(grid)
    dialog.show_all()
    is_saved, values = dialog.run() == Gtk.ResponseType.OK, [field.get_text() for field in fields]
    dialog.destroy()
    if is_saved:
        store.save(values, index)
        show()


def open_notes():
    notes = Gtk.Window(title="Notes")
    notes.add(Gtk.CheckButton(label="Pinned"))
    notes.show_all()


def menu(title, entries):
    top = Gtk.MenuItem(label=title, submenu=Gtk.Menu())
    for label, action in entries.items():
        item = menu(label, action) if isinstance(action, dict) else Gtk.MenuItem(label=label)
        if callable(action):
            item.connect("activate", lambda _, action=action: action())
        top.get_submenu().append(item)
    return top


window, box, bar, table = Gtk.Window(title="Contacts"), Gtk.VBox(), Gtk.MenuBar(), Gtk.TreeView(model=rows)
bar.append(menu("File", {"New contact": lambda: ask("New contact"), "Quit": Gtk.main_quit}))
bar.append(menu("Tools", {"Notes": open_notes, "More": {"Check": store.check}}))
for column, title in enumerate(["Name", "City"]):
    table.append_column(Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=column))
table.connect("row-activated", lambda _, path, __: ask("Edit contact", path[0]))
box.pack_start(bar, False, False, 0)
box.add(table)
window.add(box)
window.set_default_size(500, 400)
window.connect("destroy", Gtk.main_quit)
show()
window.show_all()
Gtk.main()

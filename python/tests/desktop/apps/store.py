"""The address book's data, and the faults that can be planted in it."""

import ctypes
import json
import sys
import time
from pathlib import Path

FILE = Path.home() / "contacts.json"


class Store:
    def __init__(self, faults):
        self.faults = faults
        self.contacts = json.loads(FILE.read_text()) if FILE.exists() else [["Ada", "Oslo"], ["Bo", "Lima"]]

    def save(self, contact, index):
        if "crash" in self.faults and index is None and all(contact):
            print("saving the contact", file=sys.stderr)
            ctypes.string_at(0)
        if contact[0]:
            self.contacts[slice(len(self.contacts), None) if index is None else slice(index, index + 1)] = [
                contact
            ]
        kept = [[name, "?" if "lost-write" in self.faults else city] for name, city in self.contacts]
        FILE.write_text(json.dumps(kept))

    def check(self):
        if "hang" in self.faults:
            time.sleep(60)
        if "traceback" in self.faults:
            raise KeyError("postcode")

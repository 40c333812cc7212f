"""A task in the address book: three clicks, through a menu and a second window."""

import domgym


class Pin(domgym.Task):
    def start(self, page, random):
        return "Pin the notes."

    def judge(self, page):
        is_done = any(it["name"] == "Pinned" and "checked" in it["flags"] for it in page["controls"])
        return domgym.Progress(reward=float(is_done), success=is_done or None)

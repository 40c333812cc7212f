"""Tasks that several tests pose."""

import domgym


class Goal(domgym.Task):
    """Gives a goal, and never pays or ends."""

    def __init__(self, text):
        self.text = text

    def start(self, page, random):
        return self.text

    def judge(self, page):
        return domgym.Progress()

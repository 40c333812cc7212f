"""Mines the corpus, and measures the tasks, their text, and the policies that are trained on them."""

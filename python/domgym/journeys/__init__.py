"""Writes the visits of simulated users as a locustfile. Only `domgym simulate` uses it."""

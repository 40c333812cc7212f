"""Writes the visits of simulated users as a locustfile. `domgym simulate` runs it, and it is no public API."""

"""Whole business flows on corpus apps: scenarios with mail, roles and files, and hunts that read mail."""

"""Measures whether a baseline tells known bugs from new ones across rebuilds of an app."""

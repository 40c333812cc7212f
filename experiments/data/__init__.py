"""Experiments on `app.data`: what kills do to it, and what a restore costs."""

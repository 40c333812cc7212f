"""Measures simulated users: whether their journeys hold up in Locust, and what a browser user costs."""

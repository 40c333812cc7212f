"""The code that drives each contender. It runs in a worker, for a peer in that peer's virtual environment.

So a peer's module imports that peer, its dependencies, `messages` and the standard library, and nothing else.
"""

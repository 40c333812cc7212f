"""What the tests share: one HTTP server, the apps built on it, and helpers that run and watch domgym."""

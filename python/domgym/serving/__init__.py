"""`domgym serve`: a folder of tasks over OpenEnv's protocol."""

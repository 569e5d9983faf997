"""The entry points: the API, the command and the pytest plugin."""

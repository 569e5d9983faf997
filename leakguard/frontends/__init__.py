"""The entry points: the API, the command, the language server, IPython and pytest."""

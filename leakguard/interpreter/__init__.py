"""The abstract interpreter: it follows rows and columns, and writes a log of events."""

"""Questions about a finished run: reads, writes, aliases, and which rows stand where."""

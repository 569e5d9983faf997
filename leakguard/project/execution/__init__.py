"""Running jobs, in worker processes or in the command's own."""

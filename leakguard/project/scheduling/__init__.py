"""Which of a project's files to run, and in what order."""

"""Repairs. A check plans them from one file's text; `--fix` also proves them by a new check."""

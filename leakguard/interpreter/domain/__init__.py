"""The abstract values: rows, tables, containers and estimators, and the state of a run."""

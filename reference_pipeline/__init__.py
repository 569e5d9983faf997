"""A churn ensemble with no leaks, to run, read and copy. Start with `experiment.py`."""

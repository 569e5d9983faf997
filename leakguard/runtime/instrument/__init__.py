"""Intercept library calls in a running program."""

"""Asks Python's own parser whether code is valid, without importing libcst."""

import symtable
import warnings


def python_accepts(code: str) -> bool:
    """Python finds a syntax error many times faster than libcst. What it refuses may only be
    newer than itself, so then libcst decides."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(code, "", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True

"""The largest input that is checked. docs/input.md states the same figures."""

MAX_CODE = 5_000_000  # characters of code in one file
MAX_NOTEBOOK = 500_000_000  # bytes of a file, a notebook's outputs included
MAX_BRACKETS = 200  # as in CPython
MAX_INDENTS = 99  # as in CPython
MAX_OPERATIONS = 200_000  # commas, brackets and operators in one statement
MAX_CHAIN = 5_000  # operators, calls and attributes on the way into one expression
MAX_ARMS = 2_000  # `elif` or `case` arms on the way to one statement
MAX_SECONDS = 20  # of CPU time for one program, and one more for each
CODE_A_SECOND = 10_000  # characters of its entry files
MAX_TIMED_ENTRIES = 4  # of scripts that are run together, so many bring seconds of their own


def megabytes(size: int) -> str:
    return f"{size // 1_000_000} MB"

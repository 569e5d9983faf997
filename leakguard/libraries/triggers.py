"""A test on a file's text that says, without parsing, whether it can matter.

A finding needs a split, a fit or a score somewhere in the program. A file with none of them
matters only as a part of another file's program: imported by it, calling it, or writing a file
that it reads.
"""

from collections.abc import Iterable

from leakguard.interpreter.triggers import is_triggered
from leakguard.libraries import descriptions


def may_model(text: str, described: Iterable[str] = ()) -> bool:
    """Whether the code may split, train or score, by a library's names or the `described` ones.

    Each trigger is a pass over every file, so there are few. Each starts with plain text, for
    which `re` searches many times faster.
    """
    if is_triggered(descriptions(), text):
        return True
    return any(dotted.rpartition(".")[2] in text for dotted in described)

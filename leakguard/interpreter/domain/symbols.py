"""Text with unknown parts.

An unknown value reads as a placeholder of its own, so `df[column]` and `df[f"{column}_mean"]` name
the same things each time, and `f"{folder}/train.csv"` still has a known end.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import count

LONGEST_TEXT = 50_000  # characters: room for a query, and an end to text that doubles in a loop
tick = count(1).__next__
_PLACEHOLDER = re.compile("\0[^\0]*\0")


def new_symbol() -> str:
    return f"\0{tick()}\0"


def is_known(text: str) -> bool:
    return "\0" not in text


def is_blank(text: str) -> bool:
    """Whether no part of the text is known."""
    return not _PLACEHOLDER.sub("", text)


def known_end(text: str) -> str:
    return text.rpartition("\0")[2]


@lru_cache(maxsize=8192)
def may_equal(one: str, other: str) -> bool:
    """Whether two texts could be the same once their unknown parts are filled in."""
    first, second = _PLACEHOLDER.split(one), _PLACEHOLDER.split(other)
    if len(first) == 1 and len(second) == 1:
        return one == other
    if len(first) == 1:
        first, second = second, first
    if len(second) == 1:
        whole = second[0]
        return (
            whole.startswith(first[0])
            and whole.endswith(first[-1])
            and all(part in whole for part in first)
        )
    starts = first[0].startswith(second[0]) or second[0].startswith(first[0])
    return starts and (first[-1].endswith(second[-1]) or second[-1].endswith(first[-1]))


def place_name(place: object) -> str:
    """The name of the column that stands at a place."""
    return f"\0place {place}\0"


def place_of(name: str) -> int | None:
    found = re.fullmatch(r"\0place (-?\d+)\0", name)
    return int(found[1]) if found else None


def moved_name(name: str, move: str) -> str:
    """The name of a column's values in other rows, which `move` tells from one another."""
    return "{}\0@{}\0".format(name, move.replace("\0", "#"))


def moves_of(name: str) -> str:
    """What `moved_name` has added to a name."""
    return "".join(name.partition("\0@")[1:])

"""Whether a file that one program writes is the file that another reads."""

import os
from collections.abc import Mapping
from typing import Literal, NamedTuple

MOST_WRITERS = 8  # of one file; each costs its readers a run


class FileRef(NamedTuple):
    name: str  # the base name
    path: str  # as the code spells it; only its known end if it starts with "*"
    folder: str  # of the entry file
    root: str  # of the project, or the folder again if the entry can only be run from there


def places(file: FileRef) -> list[str]:
    """Where a path may lead: a script is run from its own folder, or from one above it."""
    folders = [file.folder]
    while folders[-1] != file.root and (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    if file.path.startswith(".."):  # it would climb out of the folders above
        folders = folders[:2]
    return list(dict.fromkeys(os.path.normpath(os.path.join(f, file.path)) for f in folders))


def feeds(written: FileRef, read: FileRef) -> bool:
    if written.name != read.name:
        return False
    if written.path.startswith("*") or read.path.startswith("*"):
        one, other = (f"/{file.path.lstrip('*/')}" for file in (written, read))
        related = _nested(written.root, read.folder) or _nested(read.root, written.folder)
        return related and (one.endswith(other) or other.endswith(one))
    if os.path.isabs(read.path) and not _nested(read.root, read.path):
        # Two notebooks that both use a host's working folder did not run on the same host.
        return written.path == read.path and written.root == read.root
    return not set(places(written)).isdisjoint(places(read))


def _nested(outer: str, inner: str) -> bool:
    return inner == outer or inner.startswith(outer + os.sep)


class ReadOptions(NamedTuple):
    """What a reader's arguments do to a file's table, whatever its library calls them."""

    given: Mapping[str, object] = {}  # as pandas takes them, to look at the file in the same way
    part: str = ""  # tells apart the sheets or stretches of one file
    header_is_set: bool = False  # so the columns may be known by their numbers
    index_columns: tuple[int | str, ...] | None = ()  # None if they are not known
    shifts_places: bool = False  # a column's place in the table is not its place in the file
    dates: tuple[object, ...] | None = ()  # the columns that it parses as times; None if unknown
    own_date_format: bool = False
    converts: bool = False  # a function of the program's changes the values


class Reading(NamedTuple):
    """How a data file is read, so that it can be looked at in the same way."""

    file: FileRef
    format: Literal["csv", "parquet"] | None
    options: ReadOptions

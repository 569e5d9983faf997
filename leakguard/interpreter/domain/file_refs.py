"""Whether a file that one program writes is the file that another reads."""

import os
from typing import Literal, NamedTuple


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


class Reading(NamedTuple):
    """How a data file is read, so that it can be looked at in the same way."""

    file: FileRef
    format: Literal["csv", "parquet"] | None
    options: dict[str, object]

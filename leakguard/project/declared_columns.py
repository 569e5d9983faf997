"""Finds the columns of `[tool.leakguard.data]` that nothing has: most are misspelt."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from leakguard.config.settings import Settings
from leakguard.interpreter.domain.file_refs import FileRef, places
from leakguard.project.cache import Cache
from leakguard.project.execution.jobs import JobResult
from leakguard.syntax.disk import Disk, stamp
from leakguard.syntax.document import Unreadable
from leakguard.syntax.layout import is_inside

# Names stand as plain text at the start of a CSV file, and at the end of a Parquet file.
_PLAIN_FORMATS = (".csv", ".tsv", ".txt", ".parquet")
_GLANCE = 1 << 20  # bytes
_QUOTED = r"""["']([^"'\n]{1,60})["']"""


def absent_columns(
    root: str, settings: Settings, results: Sequence[JobResult], disk: Disk, cache: Cache
) -> list[str]:
    """A warning for each. `results` are those of all of the project's programs."""
    if not results:
        return []
    texts = {
        query: answer
        for result in results
        for query, answer in result.queries
        if query[0] in ("code", "text")
    }
    files = sorted({FileRef._make(file) for result in results for file in result.reads})
    data = [_found(file, root) if settings.use_data else None for file in files]
    inputs = [sorted(texts.values()), [path and stamp(path) for path in data]]
    known = cache.get("declared", root)
    if known is None or known[0] != inputs:
        code = "\n".join(_text(disk, *query) for query in texts)
        known = [inputs, list(_warnings(settings, code, [path and _names(path) for path in data]))]
        cache.put("declared", root, known)
    return list(known[1])


def _warnings(settings: Settings, code: str, tables: list[str | None]) -> Iterator[str]:
    """A table is None if it cannot be seen."""
    everything = "\n".join([code, *filter(None, tables)])
    for key, columns in settings.data._asdict().items():
        for column in sorted(columns):
            if re.search(rf"(?<!\w){re.escape(column)}(?!\w)", everything):
                continue
            headers = "\n".join(table.partition("\n")[0] for table in tables if table)
            guess = _closest(column, [*re.findall(_QUOTED, code), *re.findall(r"\w+", headers)])
            seen = bool(tables) and None not in tables
            if seen or guess:  # data that is out of sight may well have it
                yield (
                    f"`{column}` is declared under `{key.replace('_', '-')}`, but no program "
                    + ("or data file has it" if seen else "names it")
                    + (f"; did you mean `{guess}`?" if guess else "")
                )


def _closest(column: str, names: list[str]) -> str | None:
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in names}
    close = get_close_matches(column.lower(), by_lower, n=1, cutoff=0.85)
    return by_lower[close[0]] if close else None


def _text(disk: Disk, kind: str, path: str) -> str:
    with suppress(Unreadable):
        return disk.document(path).code if kind == "code" else disk.text(path) or ""
    return ""


def _found(file: FileRef, root: str) -> str | None:
    path = next(filter(os.path.isfile, places(file._replace(root=root))), None)
    return path if path and is_inside(os.path.realpath(path), os.path.realpath(root)) else None


def _names(path: str) -> str | None:
    """Text that holds the names of a data file's columns, whatever its separator."""
    if not path.lower().endswith(_PLAIN_FORMATS):
        return None
    with suppress(OSError, UnicodeError), open(path, "rb") as file:
        if path.lower().endswith(".parquet"):
            file.seek(max(os.path.getsize(path) - _GLANCE, 0))
            end = file.read()
            return "\n" + end.decode(errors="replace") if end.endswith(b"PAR1") else None
        start = b"".join(file.readlines(_GLANCE // 16)).decode()
        return None if "\0" in start or start.startswith("version https://git-lfs") else start
    return None

"""A file of accepted findings, so that a team with old ones is told only of the new."""

from __future__ import annotations

import json
import os
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from leakguard.config.settings import UsageError
from leakguard.model.findings import Finding, Span
from leakguard.project.fingerprints import code_in, shape, subject_of
from leakguard.syntax.document import Unreadable, read_document

VERSION = 1
_DEFINITION = re.compile(r"(\s*)(?:(?:async\s+)?(?:def|class)\s+(\w+)|[^\s#)])")


class Entry(NamedTuple):
    file: str  # relative to the baseline, with forward slashes
    code: str
    statement: str = ""
    # These two only tell equal statements apart, so changing them brings no finding back.
    scope: str = ""
    split: str = ""


class Baseline:
    def __init__(self, path: str, overrides: Mapping[str, str | bytes] | None = None) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        self._overrides = overrides or {}
        self._scopes: dict[str, dict[int | None, list[str]]] = {}

    def new_among(self, findings: Sequence[Finding]) -> list[Finding]:
        entries = [self._entry(finding) for finding in findings]
        return [findings[index] for index in _unmatched(entries, self._read())]

    def write(self, findings: Sequence[Finding], decided: Callable[[str, str], bool]) -> int:
        """Old entries stay unless `decided(path, code)` or their file is gone. Returns the size."""
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            # The rename that makes writing atomic would put a file in place of a device or pipe.
            raise UsageError(f"cannot write the baseline {self._path}: it is not a regular file")
        exists = os.path.isfile(self._path) and os.path.getsize(self._path) > 0
        undecided = [
            entry
            for entry in (self._read() if exists else ())
            if os.path.exists(path := os.path.normpath(os.path.join(self._folder, entry.file)))
            and not decided(path, entry.code)
        ]
        # What a checked file causes in an unchecked one may be among those already.
        entries = [self._entry(finding) for finding in findings]
        entries += [undecided[index] for index in _unmatched(undecided, entries)]
        records = [
            {key: text for key, text in entry._asdict().items() if text}
            for entry in sorted(entries)
        ]
        self._replace(json.dumps({"version": VERSION, "findings": records}, indent=2) + "\n")
        return len(entries)

    def _read(self) -> list[Entry]:
        try:
            with open(self._path, "rb") as file:
                document = json.load(file)
        except FileNotFoundError as error:
            advice = "make it with --write-baseline"
            raise UsageError(f"the baseline {self._path} does not exist; {advice}") from error
        except OSError as error:
            raise UsageError(f"cannot read the baseline {self._path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self._path} is not a baseline: it is not JSON ({error})") from error
        match document:
            case {"version": version, "findings": list(records)} if version == VERSION:
                with suppress(TypeError):
                    entries = [Entry(**record) for record in records]
                    if all(isinstance(text, str) for entry in entries for text in entry):
                        return entries
                raise UsageError(f"the baseline {self._path} has a malformed entry")
            case {"version": int(version)} if version > VERSION:
                raise UsageError(
                    f"the baseline {self._path} has version {version}, and this leakguard reads "
                    f"version {VERSION}; upgrade leakguard"
                )
        raise UsageError(f'{self._path} is not a baseline: it needs "version" and "findings"')

    def _replace(self, text: str) -> None:
        """All or nothing: a reader never sees half a baseline."""
        import shutil

        target = os.path.realpath(self._path)
        draft = f"{target}.{os.getpid()}.tmp"
        try:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(draft, "w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            os.replace(draft, target)
        except OSError as error:
            raise UsageError(f"cannot write the baseline {self._path}: {error.strerror}") from error
        finally:
            with suppress(OSError):
                os.remove(draft)

    def _entry(self, finding: Finding) -> Entry:
        file = os.path.relpath(finding.span.filename, self._folder).replace(os.sep, "/")
        split = next((code_in(label.span) for label in finding.trace if label.role == "split"), "")
        return Entry(file, finding.code, subject_of(finding), self._scope(finding.span), split)

    def _scope(self, span: Span) -> str:
        path = span.filename
        if path not in self._scopes:
            self._scopes[path] = {}
            with suppress(Unreadable):
                cells = read_document(path, self._overrides.get(path)).cells
                self._scopes[path] = {cell.number: _scopes_of(cell.lines) for cell in cells}
        return "".join(self._scopes[path].get(span.cell, [])[span.row - 1 : span.row])


def _scopes_of(lines: list[str]) -> list[str]:
    """The dotted name of the function around each line, going by indentation."""
    around: list[tuple[int, str]] = []
    scopes = []
    for line in lines:
        if match := _DEFINITION.match(line):
            around = [(indent, name) for indent, name in around if indent < len(match[1])]
            if match[2]:
                around.append((len(match[1]), match[2]))
        scopes.append(".".join(name for _, name in around))
    return scopes


def _unmatched(entries: Sequence[Entry], accepted: Sequence[Entry]) -> list[int]:
    """The indexes of the entries that are left when each accepted one has taken its likeliest."""
    pending, spare = (
        {
            index: entry._replace(statement=shape(entry.statement), split=shape(entry.split))
            for index, entry in enumerate(side)
        }
        for side in (entries, accepted)
    )
    for ignored in ((), ("split",), ("scope",), ("scope", "split")):
        blanks = dict.fromkeys(ignored, "")
        offers: dict[Entry, deque[int]] = {}
        for index, entry in spare.items():
            offers.setdefault(entry._replace(**blanks), deque()).append(index)
        for index, entry in list(pending.items()):
            if offer := offers.get(entry._replace(**blanks)):
                del pending[index], spare[offer.popleft()]
    return list(pending)

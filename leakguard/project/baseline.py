"""A file of accepted findings, so that a team with old ones is told only of the new."""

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

VERSION = 2  # version 1 is the same without `columns`
_DEFINITION = re.compile(r"(\s*)(?:(?:async\s+)?(?:def|class)\s+(\w+)|[^\s#)])")


class Entry(NamedTuple):
    file: str  # relative to the baseline, with forward slashes
    code: str
    statement: str = ""
    # These two only tell equal statements apart, so changing them brings no finding back.
    scope: str = ""
    split: str = ""
    columns: tuple[str, ...] = ()  # those that are accepted; any, if there are none


class Comparison(NamedTuple):
    new: list[Finding]
    accepted: list[Finding]
    stale: int  # entries whose finding is gone
    vague: int  # entries that list no columns, though their finding has some


class Baseline:
    def __init__(self, path: str, overrides: Mapping[str, str | bytes] | None = None) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.abspath(path))
        self._overrides = overrides or {}
        self._scopes: dict[str, dict[int | None, list[str]]] = {}

    def compare(
        self, findings: Sequence[Finding], decided: Callable[[str, str], bool]
    ) -> Comparison:
        """An entry can be stale only if `decided(path, code)` or its file is gone."""
        stored = self._read()
        pairs = _paired([self._entry(finding) for finding in findings], stored)
        new, accepted, vague = [], [], 0
        for index, finding in enumerate(findings):
            if index not in pairs:
                new.append(finding)
            elif added := _added(finding.columns, entry := stored[pairs[index]]):
                text = (
                    f"the baseline accepts this for {_listed(entry.columns)}, not {_listed(added)}"
                )
                new.append(finding._replace(evidence=(*finding.evidence, text)))
            else:
                accepted.append(finding)
                vague += bool(finding.columns and not entry.columns)
        unused = set(range(len(stored))).difference(pairs.values())
        stale = sum(self._is_settled(stored[index], decided) for index in unused)
        return Comparison(new, accepted, stale, vague)

    def write(self, findings: Sequence[Finding], decided: Callable[[str, str], bool]) -> int:
        """Old entries stay unless `decided(path, code)` or their file is gone. Returns the size."""
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            # The rename that makes writing atomic would put a file in place of a device or pipe.
            raise UsageError(f"cannot write the baseline {self._path}: it is not a regular file")
        exists = os.path.isfile(self._path) and os.path.getsize(self._path) > 0
        stored = self._read() if exists else ()
        undecided = [entry for entry in stored if not self._is_settled(entry, decided)]
        # What a checked file causes in an unchecked one may be among those already.
        entries = [self._entry(finding) for finding in findings]
        pairs = _paired(entries, undecided)
        for index, old in pairs.items():  # callers that were not run may pass other columns
            columns = {*entries[index].columns, *undecided[old].columns}
            entries[index] = entries[index]._replace(columns=tuple(sorted(columns)))
        taken = set(pairs.values())
        entries += [entry for index, entry in enumerate(undecided) if index not in taken]
        records = [
            {key: value for key, value in entry._asdict().items() if value}
            for entry in sorted(entries)
        ]
        self._replace(json.dumps({"version": VERSION, "findings": records}, indent=2) + "\n")
        return len(entries)

    def _is_settled(self, entry: Entry, decided: Callable[[str, str], bool]) -> bool:
        path = os.path.normpath(os.path.join(self._folder, entry.file))
        return decided(path, entry.code) or not os.path.exists(path)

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
            case {"version": 1 | 2, "findings": list(records)}:
                return [self._parsed(record, number) for number, record in enumerate(records, 1)]
            case {"version": int(version)} if version > VERSION:
                raise UsageError(
                    f"the baseline {self._path} has version {version}, and this leakguard reads "
                    f"version {VERSION}; upgrade leakguard"
                )
        raise UsageError(f'{self._path} is not a baseline: it needs "version" and "findings"')

    def _parsed(self, record: object, number: int) -> Entry:
        try:
            return _entry_from(record)
        except ValueError as error:
            file = record.get("file") if isinstance(record, dict) else None
            which = f"entry {number}" + (f" (for {file})" if isinstance(file, str) else "")
            raise UsageError(
                f"{which} of the baseline {self._path} is malformed: {error}"
            ) from None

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
        scope = self._scope(finding.span)
        return Entry(file, finding.code, subject_of(finding), scope, split, finding.columns)

    def _scope(self, span: Span) -> str:
        path = span.filename
        if path not in self._scopes:
            self._scopes[path] = {}
            with suppress(Unreadable):
                cells = read_document(path, self._overrides.get(path)).cells
                self._scopes[path] = {cell.number: _scopes_of(cell.lines) for cell in cells}
        return "".join(self._scopes[path].get(span.cell, [])[span.row - 1 : span.row])


def _entry_from(record: object) -> Entry:
    """Raises `ValueError`, which says what is wrong with the record."""
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    for key, value in record.items():
        if key not in Entry._fields:
            raise ValueError(f"it has the unknown key `{key}`")
        if key == "columns":
            if not (isinstance(value, list) and all(isinstance(name, str) for name in value)):
                raise ValueError("`columns` must be a list of strings")
        elif not isinstance(value, str):
            raise ValueError(f"`{key}` must be a string")
    if missing := {"file", "code"} - record.keys():
        raise ValueError(f"it has no `{min(missing)}`")
    return Entry(**record)._replace(columns=tuple(record.get("columns", ())))


def _added(columns: Sequence[str], entry: Entry) -> list[str]:
    return [name for name in columns if entry.columns and name not in entry.columns]


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in columns)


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


def _paired(entries: Sequence[Entry], stored: Sequence[Entry]) -> dict[int, int]:
    """By index, the likeliest stored entry of the same statement. Each is taken at most once."""
    pending, spare = (
        {
            index: entry._replace(statement=shape(entry.statement), split=shape(entry.split))
            for index, entry in enumerate(side)
        }
        for side in (entries, stored)
    )
    pairs = {}
    places = ((), ("split",), ("scope",), ("scope", "split"))
    for ignored in (*places, *((*place, "columns") for place in places)):
        blanks = {field: Entry._field_defaults[field] for field in ignored}
        offers: dict[Entry, deque[int]] = {}
        for index, entry in spare.items():
            offers.setdefault(entry._replace(**blanks), deque()).append(index)
        for index, entry in list(pending.items()):
            if offer := offers.get(entry._replace(**blanks)):
                pairs[index] = offer.popleft()
                del pending[index], spare[pairs[index]]
    return pairs

"""A data file that the checked code reads. pandas is imported only once a file is really there."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from leakguard.evidence import names
from leakguard.evidence.ignored import is_git_ignored
from leakguard.evidence.sample import Sample, UnreadableData

if TYPE_CHECKING:
    from leakguard.evidence.columns import CodedColumn
    from leakguard.evidence.facts import Verdict
    from leakguard.model.events import Evidence

_LFS_POINTER = b"version https://git-lfs"
_T = TypeVar("_T")


class _Table(Protocol):
    columns: tuple[str, ...]

    def sample(self, columns: Sequence[str]) -> Sample: ...


class DataFile:
    """Answers are `Evidence`, False if the data shows the opposite, or None if it cannot tell.

    `path` is absolute or relative to `root`. `options` are the keywords of the user's call; one
    whose value is no plain data counts as unknown. `note` is told why a file was not read, and
    `watch` of each other file that an answer depends on.
    """

    def __init__(
        self,
        root: str,
        path: str,
        format: Literal["csv", "parquet"],
        options: Mapping[str, object],
        note: Callable[[str], None],
        watch: Callable[[str], None] = lambda path: None,
    ) -> None:
        self._root = Path(root)
        self._given = path
        self._path = self._root / path
        self._format = format
        self._options = options
        self._note = note
        self._watch = watch
        self._verdicts: dict[tuple[str, tuple[str, ...], bool], Verdict] = {}
        self._giveaways: dict[tuple[tuple[str, ...], str, frozenset[str]], list[Evidence]] = {}
        self._duplicates: dict[tuple[tuple[str, ...], str], Evidence | None] = {}

    def columns(self) -> tuple[str, ...] | None:
        """All of the file's columns, those that the call leaves out or makes the index too."""
        return self._table.columns if self._table else None

    def time_order(self, ignore: frozenset[str] = frozenset()) -> Verdict:
        return self._verdict("time", names.may_hold_times, ignore)

    def repeated_entities(self, ignore: frozenset[str] = frozenset()) -> Verdict:
        return self._verdict("groups", names.is_entity_name, ignore)

    def imbalance(self, column: str, *, only_two: bool = False) -> Verdict:
        """With `only_two`, a column with more than two classes settles nothing."""
        if column not in (self.columns() or [column]):
            self._note(f"{self._place}, read with the call's options, has no column `{column}`")
        return self._verdict("imbalanced", lambda name: name == column, frozenset(), only_two)

    def giveaways(
        self, features: tuple[str, ...], label: str, innocent: frozenset[str]
    ) -> list[Evidence]:
        """The columns among `features` that alone tell `label`."""
        from leakguard.evidence import giveaways

        question = features, label, innocent
        if question not in self._giveaways:
            found = self._search(features, label, partial(giveaways.find, innocent=innocent))
            self._giveaways[question] = [self._hinted("after-outcome", it) for it in found or ()]
        return self._giveaways[question]

    def duplicates(self, features: tuple[str, ...], label: str) -> Evidence | None:
        """That a random split would put copies of many rows on both sides."""
        from leakguard.evidence import duplicates

        if (features, label) not in self._duplicates:
            self._duplicates[features, label] = self._search(features, label, duplicates.find)
        return self._duplicates[features, label]

    def _search(
        self,
        features: tuple[str, ...],
        label: str,
        find: Callable[[list[CodedColumn], CodedColumn, str], _T | None],
    ) -> _T | None:
        from leakguard.evidence.columns import MAX_COLUMNS, coded

        def search() -> _T | None:
            assert self._table is not None
            sample = self._table.sample([*features[:MAX_COLUMNS], label])
            *columns, labels = (coded(str(name), values) for name, values in sample.frame.items())
            return find(columns, labels, sample.describe(self._place))

        if len(features) > MAX_COLUMNS:
            self._note(f"only the first {MAX_COLUMNS} features of {self._place} were looked at")
        return self._attempt(search) if features else None

    def _verdict(
        self, key: str, fits: Callable[[str], bool], ignore: frozenset[str], only_two: bool = False
    ) -> Verdict:
        """The fact that `key` of `[tool.leakguard.data]` declares, from the columns that fit."""
        columns = tuple(name for name in self.columns() or () if fits(name) and name not in ignore)
        question = key, columns, only_two
        if columns and question not in self._verdicts:
            self._verdicts[question] = self._attempt(lambda: self._judge(*question))
        return self._verdicts.get(question)

    def _judge(self, key: str, columns: tuple[str, ...], only_two: bool) -> Verdict:
        from leakguard.evidence import facts

        assert self._table is not None
        sample = self._table.sample(columns)
        if key == "imbalanced":
            verdict = facts.imbalance(sample, self._place, columns[0], only_two=only_two)
        else:
            fact = facts.time_order if key == "time" else facts.repeated_entities
            verdict = fact(sample, self._place)
        if verdict is None:
            listed = ", ".join(f"`{column}`" for column in columns)
            self._note(f"{listed} in {sample.describe(self._place)} settles nothing about {key}")
        return verdict and self._hinted(key, verdict)

    def _hinted(self, key: str, evidence: Evidence) -> Evidence:
        if not is_git_ignored(self._root, self._path, self._watch):
            return evidence
        line = f"{key} = [{json.dumps(evidence.column, ensure_ascii=False)}]"
        hint = (
            f"{self._place} is git-ignored; to get this finding where the file is absent, "
            f"declare `{line}` under [tool.leakguard.data]"
        )
        return evidence._replace(hint=hint)

    @cached_property
    def _place(self) -> str:
        if "://" in self._given:
            return "a URL"  # which may hold a password
        path = Path(os.path.normpath(self._path))
        return (
            path.relative_to(self._root) if path.is_relative_to(self._root) else path
        ).as_posix()

    @cached_property
    def _table(self) -> _Table | None:
        return self._attempt(self._open)

    def _open(self) -> _Table:
        path = self._path.resolve()
        if "://" in self._given or not path.is_relative_to(self._root.resolve()):
            raise UnreadableData("it is outside the project")
        if not path.is_file():
            raise UnreadableData("it is not a regular file" if path.exists() else "it is missing")
        with path.open("rb") as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise UnreadableData("it is a Git LFS pointer")
        if self._format == "parquet":
            from leakguard.evidence.parquet import Parquet

            return Parquet(path)
        from leakguard.evidence.delimited import Delimited

        return Delimited(path, self._path.name, self._options)

    def _attempt(self, read: Callable[[], _T | None]) -> _T | None:
        try:
            return read()
        except UnreadableData as error:
            reason = str(error)
        except OSError as error:
            reason = error.strerror or "it is damaged"
        except Exception as error:
            # Parsers and decompressors raise all kinds, and their messages may quote a cell.
            reason = f"it cannot be parsed with the call's options ({type(error).__name__})"
        self._note(f"{self._place} was not read, so the code's evidence stands: {reason}")
        return None

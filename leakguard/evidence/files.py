"""A data file that the checked code reads. pandas is imported only once a file is really there."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from leakguard.evidence import names
from leakguard.evidence.ignored import is_git_ignored
from leakguard.evidence.sample import Sample, UnreadableData

if TYPE_CHECKING:
    from leakguard.evidence.facts import Verdict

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
        if verdict and is_git_ignored(self._root, self._path, self._watch):
            line = f"{key} = [{json.dumps(verdict.column, ensure_ascii=False)}]"
            hint = (
                f"{self._place} is git-ignored; to get this finding where the file is absent, "
                f"declare `{line}` under [tool.leakguard.data]"
            )
            return verdict._replace(hint=hint)
        return verdict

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

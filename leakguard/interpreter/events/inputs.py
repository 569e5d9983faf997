"""Which columns of a data file reach a model, so that the file can be asked about them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from leakguard.interpreter.domain.marks import lineage, of_kind
from leakguard.interpreter.domain.rows import By, Source, symbolic
from leakguard.interpreter.domain.symbols import is_known, moves_of, place_name, place_of
from leakguard.interpreter.domain.table import (
    DUMMIES,
    IS_MISSING,
    SOME_TYPES,
    Certainty,
    Column,
    Table,
)
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events.facts import RowFacts, data_file, name_in_file
from leakguard.model.events import Basis, Evidence, Kind, Rows

if TYPE_CHECKING:
    from leakguard.evidence.files import DataFile

REPEATS = "\0repeats\0"  # the axis of a cut between first occurrences and their repeats


class InputFacts:
    def __init__(self, m: Machine, features: Table, labels: Table) -> None:
        self.m, self.features, self.labels = m, features, labels

    def giveaways(self) -> list[Evidence]:
        if self.features.certainty is Certainty.NONE:
            self.m.project.note("a model's columns cannot be told, so none was tried as a giveaway")
            return []
        if declared := self._declared():
            return declared
        # What a column tells in the whole file, it may not in the rows that were picked by it.
        innocent = self.m.project.settings.data.before_outcome | self.features.rows.fixed_columns
        for source, file, label in self._files():
            alone = [_bases(column) for column in self._named() if len(column.bases) == 1]
            named = [name_in_file(min(bases), source, file) for bases in alone]
            columns = _in_order(file, {*named, *self._rest(source, file)} - {label})
            if found := file.giveaways(columns, label, innocent):
                return found
        return []

    def duplicates(self, held_out: Rows) -> Evidence | None:
        features, cuts = self.features, symbolic(held_out).cuts
        ways = [cut.by for cut in cuts if cut.by is not By.VALUE or cut.axis == REPEATS]
        at_random = ways in ([By.CHANCE], [By.FOLD])  # a sample before the split thins out twins
        if not at_random or features.hints.distinct or features.hints.joined:
            return None
        bases = frozenset().union(*map(_bases, features.columns.values()))
        if any(map(moves_of, bases)):
            return None  # lags tell the copies apart
        for source, file, label in self._files():
            present = set(file.columns() or ())
            used = {name_in_file(base, source, file) for base in bases}
            if features.certainty is Certainty.ALL and used <= present:
                used.update(self._rest(source, file))
            else:
                used = {*present}  # rows that are equal throughout are so in any features
            if found := file.duplicates(_in_order(file, used - {label}), label):
                return found
        return None

    def _declared(self) -> list[Evidence]:
        late = self.m.project.settings.data.after_outcome - self.labels.identity()
        if not late:
            return []
        features, found = self.features, set[str]()
        for name, column in features.columns.items():
            summaries = lineage(of_kind(column.marks, Kind.STATISTIC))
            found.update([name], _bases(column), *(use.step.reads for use in summaries))
        facts = RowFacts(self.m, features)
        for source in features.rows.sources:
            kept = [name for name in late if self._keeps(name) and facts.has(source, name)]
            if any(place_of(own) is not None for own in features.dropped):
                file = data_file(self.m, source)
                kept = [name for name in kept if file and name in self._rest(source, file)]
            found.update(kept)
        return [
            Evidence(Basis.DECLARED, f"`{name}` is declared `after-outcome`", name)
            for name in sorted(late & found)
        ]

    def _files(self) -> Iterator[tuple[Source, DataFile, str]]:
        """The files whose rows these are, each with its name for the label."""
        bases = _bases(self.labels.merged())
        if len(bases) != 1 or self.features.hints.unique is not None or moves_of(min(bases)):
            return
        if self.features.rows.shifted_against(self.labels.rows):
            return
        for source in self.features.rows.sources:
            if source not in self.labels.rows.sources or not (file := data_file(self.m, source)):
                continue
            wanted = _spelling(name_in_file(min(bases), source, file) or "\0")
            spellings = {_spelling(name): name for name in file.columns() or ()}
            # `get_dummies` names a column after the label and one of its classes.
            stem = (
                _spelling(min(bases).rpartition("_")[0]) if DUMMIES in self.features.dropped else ""
            )
            if label := spellings.get(wanted) or (stem and spellings.get(stem)):
                yield source, file, label

    def _named(self) -> list[Column]:
        """The named features, but for the index and those replaced by a statistic by group."""
        dropped = self.features.dropped
        dummies = [own.rpartition("_")[0] for own in dropped] if DUMMIES in dropped else []
        return [
            column
            for name, column in self.features.columns.items()
            if name not in dropped
            and name not in dummies
            and not any(use.step.keys for use in lineage(column.marks))
        ]

    def _rest(self, source: Source, file: DataFile) -> list[str]:
        """The file's columns that the features have kept without naming them."""
        columns = file.columns() or ()
        index = source.reading.options.index_columns if source.reading else ()
        places = [place for own in self.features.dropped if (place := place_of(own)) is not None]
        if places:
            gone = {name_in_file(place_name(place), source, file) for place in places}
            columns = () if None in gone else tuple(n for n in columns if n not in gone)
        if index is None:
            return []
        columns = tuple(n for at, n in enumerate(columns) if at not in index and n not in index)
        return [name for name in columns if self._keeps(name)]

    def _keeps(self, name: str) -> bool:
        """Names are compared loosely, since a program may tidy them all in one unseen step."""
        features = self.features
        if features.rest is None or features.certainty is not Certainty.ALL:
            return False
        if SOME_TYPES in features.dropped or any(map(moves_of, features.rest.bases)):
            return False
        gone = [_spelling(own) for own in (*features.dropped, *features.columns) if is_known(own)]
        if DUMMIES in features.dropped:
            return not any(own.startswith(_spelling(name)) for own in gone)
        return _spelling(name) not in gone


def _bases(column: Column) -> frozenset[str]:
    return frozenset(base.removesuffix(IS_MISSING) for base in column.bases)


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name


def _in_order(file: DataFile, wanted: set[str | None]) -> tuple[str, ...]:
    return tuple(name for name in file.columns() or () if name in wanted)

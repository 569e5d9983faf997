"""Time order, repeated entities and imbalance: what is declared, else the data, else the code."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from leakguard.evidence import names
from leakguard.interpreter.domain.file_refs import ReadOptions
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.rows import By, Source
from leakguard.interpreter.domain.symbols import is_known, known_end, place_of
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.values import Machine
from leakguard.model.events import Basis, Evidence, Quality

if TYPE_CHECKING:
    from leakguard.evidence.facts import Verdict
    from leakguard.evidence.files import DataFile


SKEWED_DRAWS = Interned[str, Evidence]()  # by the name of a column of random numbers


def _surely_an_entity(column: str) -> bool:
    """With no data to look at, "device" may be "mobile", and "subject" may be "politics"."""
    as_often_a_category = names.words(column) in (("device",), ("subject",))
    return is_known(column) and names.is_entity_name(column) and not as_often_a_category


def data_file(m: Machine, source: Source) -> DataFile | None:
    if not m.project.settings.use_data:
        return None
    if source.reading is None and (source.opaque or "\0" in source.name):
        m.project.note(
            "some rows come from no file that can be named, so the code's evidence stands"
        )
    return m.files.data_file(source)


class RowFacts:
    def __init__(self, m: Machine, table: Table) -> None:
        self.m, self.table = m, table

    def time_order(self) -> Evidence | None:
        data, hints = self.m.project.settings.data, self.table.hints
        # Rows that were aggregated keep only the columns that they were aggregated by.
        declared = data.time if hints.unique is None else data.time.intersection(hints.unique)
        return self._declared(declared, "a time column") or self._observed(
            self._times_as_read, data.not_time, hints.time or self._time_beside_entity()
        )

    def sorted_as_text(self) -> bool:
        """Whether the rows are sorted by dates that are still text, and so not by time."""
        column = self.table.hints.sorted_by_raw
        evidence = self.time_order() if column else None
        as_text = evidence is not None and Quality.SORTS_AS_TEXT in evidence.quality
        return bool(evidence and as_text and evidence.column == column)

    def _times_as_read(self, file: DataFile, ignore: frozenset[str]) -> Verdict:
        """A reader leaves a column as text, without a word, if it cannot parse its dates."""
        verdict = file.time_order(ignore)
        for source in self.table.rows.sources:
            options = source.reading.options if source.reading else ReadOptions()
            if verdict and options.converts:
                return verdict._replace(quality=Quality.UNKNOWN)
            if verdict and (options.dates is None or verdict.column in options.dates):
                if Quality.PARSES in verdict.quality and options.dates is not None:
                    return verdict._replace(quality=Quality.SORTS_IN_TIME)
                if options.own_date_format or options.dates is None:
                    return verdict._replace(quality=verdict.quality & Quality.SORTS_IN_TIME)
        sorted_by_it = verdict and verdict.column == self.table.hints.sorted_by_raw
        if verdict and sorted_by_it and Quality.SORTS_AS_TEXT in verdict.quality:
            return verdict._replace(text=f"{verdict.text}, as text that does not sort by time")
        return verdict

    def repeated_entities(self) -> Evidence | None:
        data, hints = self.m.project.settings.data, self.table.hints
        fixed = self.table.rows.fixed_columns
        if any(is_known(column) and names.may_hold_times(column) for column in fixed):
            return None  # one period of a panel
        declared = data.groups
        if hints.unique is not None:
            declared = declared.intersection(hints.unique if len(hints.unique) > 1 else ())
        return self._declared(declared, "an entity column") or self._observed(
            lambda file, ignore: file.repeated_entities(ignore), data.not_groups, hints.entities
        )

    def _declared(self, columns: frozenset[str], what: str) -> Evidence | None:
        for column in sorted(columns - self.table.rows.fixed_columns):
            if any(self.has(source, column) for source in self.table.rows.sources):
                return Evidence(Basis.DECLARED, f"`{column}` is declared to be {what}", column)
        return None

    def _observed(
        self,
        ask: Callable[[DataFile, frozenset[str]], Verdict],
        denied: frozenset[str],
        from_code: Evidence | None,
    ) -> Evidence | None:
        """What the files show, and where they cannot tell, what the code does."""
        sources, hints = self.table.rows.sources, self.table.hints
        denied |= self.table.rows.fixed_columns
        if from_code and from_code.column in denied:
            from_code = None
        for source in sources if hints.unique is None else ():
            file = data_file(self.m, source)
            verdict = ask(file, denied) if file else None
            if verdict and from_code:
                text = f"{verdict.text}, and {from_code.text}"
                return verdict._replace(text=text, site=from_code.site)
            if verdict:
                return verdict
            # A join may have multiplied the file's rows.
            speaks_for_all = len(sources) == 1 and not hints.joined
            if verdict is False and speaks_for_all and file and from_code:
                return None if from_code.column in (file.columns() or ()) else from_code
        return from_code

    def has(self, source: Source, column: str) -> bool:
        if column in source.mentioned or column in self.table.columns:
            return True
        if (file := data_file(self.m, source)) and (columns := file.columns()) is not None:
            return column in columns
        # The file is not here to ask; a column that the code names nowhere may well be in it.
        return source.reading is not None and not any(
            column in other.mentioned for other in self.m.files.sources.values()
        )

    def _time_beside_entity(self) -> Evidence | None:
        if self.table.hints.unique is not None:
            return None
        for source in self.table.rows.sources:
            time = next(filter(names.is_time_name, source.mentioned), None)
            entity = next(filter(_surely_an_entity, source.mentioned), None)
            if time and entity and names.says_date(time):
                return Evidence(Basis.NAME, f"`{time}` stands beside the entity `{entity}`", time)
        return None


class LabelFacts:
    def __init__(self, m: Machine, table: Table) -> None:
        self.m, self.table = m, table
        self.shown = m.imbalance

    def imbalance(self) -> Evidence | None:
        declared = self.m.project.settings.data
        columns = sorted(filter(is_known, self.table.identity()))
        for column in columns:
            if column in declared.balanced:
                return None
            if column in declared.imbalanced:
                return Evidence(Basis.DECLARED, f"`{column}` is declared to be imbalanced", column)
        verdict = self._in_data()
        if verdict is not None:
            return verdict or None
        return self._in_code(columns) or self._in_names(columns)

    def _in_data(self) -> Verdict:
        """A file speaks only for a label that is one of its columns, in rows that are its rows."""
        table, label = self.table, self.table.merged()
        if len(label.bases) != 1 or table.hints.unique is not None:
            return None
        if any(cut.by is By.VALUE and cut.axis in label.bases for cut in table.rows.cuts):
            return None
        for source in table.rows.sources:
            file = data_file(self.m, source)
            if file and (column := name_in_file(min(label.bases), source, file)):
                verdict = file.imbalance(column, only_two=label.form is Form.RECODED)
                if verdict is not None:
                    return verdict
        return None

    def _in_code(self, columns: list[str]) -> Evidence | None:
        sources, bases = self.table.rows.sources, self.table.merged().bases
        drawn = [SKEWED_DRAWS.get(self.m, base) for base in bases if len(bases) == 1]
        weighted = [
            evidence
            for evidence, about in self.shown
            if evidence.column in (None, *columns) and (not about or not about.isdisjoint(sources))
        ]
        generated = [source.imbalance for source in sources]
        return next(filter(None, [*drawn, *generated, *weighted]), None)

    def _in_names(self, columns: list[str]) -> Evidence | None:
        for column in filter(names.is_rare_event_name, columns):
            return Evidence(Basis.NAME, f"the label `{column}` names a rare event", column)
        for source in self.table.rows.sources:
            name = known_end(source.name).rpartition("/")[2]
            if not source.opaque and names.is_rare_event_name(name):
                return Evidence(Basis.NAME, f"the data set `{name}` is named for a rare event")
        return None


def name_in_file(base: str, source: Source, file: DataFile) -> str | None:
    """The file's name for a column that the code takes by name or by place."""
    if is_known(base):
        return base
    place = place_of(base)
    shifted = source.reading and source.reading.options.shifts_places
    if place is None or shifted:
        return None
    columns = file.columns() or ()
    return columns[place] if -len(columns) <= place < len(columns) else None

"""Time order, repeated entities and imbalance: what is declared, else the data, else the code."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from leakguard.data import names
from leakguard.events import Basis, Evidence
from leakguard.flow.rows import By, Source
from leakguard.flow.symbols import is_known
from leakguard.flow.table import Table

if TYPE_CHECKING:
    from leakguard.data.facts import Verdict
    from leakguard.data.files import DataFile
    from leakguard.flow.machine import Machine


def surely_an_entity(column: str) -> bool:
    """With no data to look at, "device" may be "mobile", and "subject" may be "politics"."""
    as_often_a_category = names.words(column) in (("device",), ("subject",))
    return is_known(column) and names.is_entity_name(column) and not as_often_a_category


def _file(m: Machine, source: Source) -> DataFile | None:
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
        self.declared = m.project.settings.data

    def time_order(self) -> Evidence | None:
        return self._settle(
            self.declared.time,
            self.declared.not_time,
            "a time column",
            lambda file, ignore: file.time_order(ignore),
            self.table.hints.time or self._time_beside_entity(),
        )

    def repeated_entities(self) -> Evidence | None:
        if any(is_known(column) and names.may_hold_times(column) for column in self._single()):
            return None  # one period of a panel
        return self._settle(
            self.declared.groups,
            self.declared.not_groups,
            "an entity column",
            lambda file, ignore: file.repeated_entities(ignore),
            self.table.hints.entities,
        )

    def _settle(
        self,
        declared: frozenset[str],
        denied: frozenset[str],
        what: str,
        ask: Callable[[DataFile, frozenset[str]], Verdict],
        from_code: Evidence | None,
    ) -> Evidence | None:
        sources, unique = self.table.rows.sources, self.table.hints.unique
        single = self._single()
        for column in sorted(declared - single):
            kept = unique is None or (column in unique and (len(unique) > 1 or "time" in what))
            if kept and any(self._has(source, column) for source in sources):
                return Evidence(Basis.DECLARED, f"`{column}` is declared to be {what}", column)
        if from_code and from_code.column in denied | single:
            from_code = None
        for source in sources if unique is None else ():
            verdict = (file := _file(self.m, source)) and ask(file, denied | single)
            if verdict:
                return (
                    verdict._replace(
                        text=f"{verdict.text}, and {from_code.text}", site=from_code.site
                    )
                    if from_code
                    else verdict
                )
            if (
                verdict is False
                and len(sources) == 1
                and not self._from_elsewhere(source, from_code)
            ):
                return None
        return from_code

    def _single(self) -> frozenset[str]:
        """The columns in which the rows no longer differ, having been filtered to one value."""
        return frozenset(
            cut.axis
            for cut in self.table.rows.cuts
            if cut.by is By.VALUE and cut.operator == "==" and isinstance(cut.axis, str)
        )

    def _from_elsewhere(self, source: Source, evidence: Evidence | None) -> bool:
        """Whether the code's evidence is about something other than this file's own rows."""
        file = _file(self.m, source)
        if evidence is None or file is None:
            return False
        return "merged" in evidence.text or evidence.column not in (file.columns() or ())

    def _has(self, source: Source, column: str) -> bool:
        if column in source.mentioned or column in self.table.columns:
            return True
        if (file := _file(self.m, source)) and (columns := file.columns()) is not None:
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
            entity = next(filter(surely_an_entity, source.mentioned), None)
            if time and entity and names.says_date(time):
                return Evidence(Basis.NAME, f"`{time}` stands beside the entity `{entity}`", time)
        return None


class LabelFacts:
    def __init__(self, m: Machine, table: Table) -> None:
        self.m, self.table = m, table
        self.shown = m.imbalance

    def imbalance(self) -> Evidence | None:
        declared, table = self.m.project.settings.data, self.table
        columns = sorted(filter(is_known, table.identity()))
        for column in columns:
            if column in declared.balanced:
                return None
            if column in declared.imbalanced:
                return Evidence(Basis.DECLARED, f"`{column}` is declared to be imbalanced", column)
        sources = table.rows.sources
        bases = table.merged().bases
        # The file speaks only for a label that is one of its columns, in rows that are its rows.
        raw = len(bases) == 1 and not table.merged().test and table.hints.unique is None
        filtered = any(cut.by is By.VALUE and cut.axis in bases for cut in table.rows.cuts)
        if raw and not filtered and (column := min(bases)) in columns:
            for source in sources:
                if (file := _file(self.m, source)) and (
                    verdict := file.imbalance(column)
                ) is not None:
                    return verdict or None
        drawn = [self.m.memory.get(("skewed", base)) for base in bases if len(bases) == 1]
        from_code = [
            *drawn,
            *(source.imbalance for source in sources),
            *(
                evidence
                for evidence, about in self.shown
                if evidence.column in (None, *columns)
                and (not about or not about.isdisjoint(sources))
            ),
        ]
        if found := next(filter(None, from_code), None):
            return found
        for column in columns:
            if names.is_rare_event_name(column):
                return Evidence(Basis.NAME, f"the label `{column}` names a rare event", column)
        for source in sources:
            name = source.name.rpartition("/")[2].rpartition("\0")[2]
            if not source.opaque and names.is_rare_event_name(name):
                return Evidence(Basis.NAME, f"the data set `{name}` is named for a rare event")
        return None

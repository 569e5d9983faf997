"""Writes the author's statements again, once for each side of a split."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, values
from leakguard.repairs.analysis.links import Holds, Link, TrackedValue
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import summarised
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.patch import Patch, Splice, spliced
from leakguard.repairs.script import Script, require


class Side(NamedTuple):
    features: str
    labels: str | None
    held_out: int


class Replay:
    def __init__(
        self,
        plan: MovePlan,
        links: list[Link],
        result: TrackedValue,
        anchor: Unit,
        indexed: Holds | None,
    ) -> None:
        self._plan = plan
        self._script = plan.script
        self._links = links
        self._result = result
        self._anchor = anchor
        self._indexed = indexed
        self._slots: dict[tuple[Side, TrackedValue], str] = {}  # the variable that holds each value

    def lines(self, sides: tuple[Side, Side]) -> list[str]:
        lines = []
        for link in self._links:
            lines += self._plan.comments_of(link.unit)
            named = self._name_what_is_learned(link, sides[0], lines) if link.makes_rows else []
            statement = link.unit.node
            trailer = self._plan.patch.trailer(statement) if link.unit in self._plan.removed else ""
            lines.append(self._code(statement, self._splices(link, sides[0], named)) + trailer)
            if link.resamples:
                lines += self._unsampled(link, sides[1], named)
            elif link.makes_rows:
                lines.append(self._code(statement, self._splices(link, sides[1], named)))
        for side in sides:
            lines.append(f"{side.features} = {self._slot(side, self._result)}")
        return [line for line in lines if not re.fullmatch(r"([\w.]+) = \1", line)]

    def _name_what_is_learned(self, link: Link, train: Side, lines: list[str]) -> list[Splice]:
        """Both sides need one object and one statistic, so each gets a variable."""
        script, patch = self._script, self._plan.patch
        named: list[Splice] = []
        for call in link.fits:
            owner = estimators.fitted_object(call)
            if isinstance(owner, ast.Call) and syntax.method(call) not in syntax.RESAMPLES:
                name = patch.fresh(estimators.noun(owner, link.unit))
                lines.append(f"{name} = {self._code(owner, self._renamed(link, train))}")
                named.append((script.start(owner), script.end(owner), name))
        require(not (link.statistics and link.fits), "a statistic and a fit share a statement")
        statistics: dict[str, str] = {}
        for node in link.statistics:
            code = self._code(node, [*named, *self._renamed(link, train)])
            if code not in statistics:
                statistics[code] = name_statistic(patch, node, link.unit)
                lines.append(f"{statistics[code]} = {code}")
            named.append((script.start(node), script.end(node), statistics[code]))
        return named

    def _splices(self, link: Link, side: Side, named: list[Splice]) -> list[Splice]:
        script = self._script
        splices = [*named, *self._renamed(link, side)]
        for table in link.tables:
            if source := self._index_source(link, table, side):
                end = max(script.end(it) for it in syntax.arguments(table))
                splices.append((end, end, f", index={source}.index"))
        if side.held_out:
            for call in link.fits:
                splices += (
                    [] if call is link.steps[-1] and link.resamples else unfitted(script, call)
                )
        if link.changed:
            for value in link.writes.values():
                self._slots[side, value] = self._slot(side, link.changed)
        for target, value in link.targets.items():
            self._slots[side, value] = self._new_slot(link, side, value)
            splices.append((script.start(target), script.end(target), self._slots[side, value]))
        return splices

    def _renamed(self, link: Link, side: Side) -> list[Splice]:
        script = self._script
        found = [
            (node, self._slot(side, value))
            for node, value in link.reads.items()
            if not self._stays(link, node)
        ]
        found += [(node, side.labels or "") for node in link.labels]
        for node, _ in found:
            require(syntax.is_located(script.code(node), node), "it is in an f-string")
        return [(script.start(node), script.end(node), name) for node, name in found]

    def _stays(self, link: Link, node: ast.expr) -> bool:
        """Whether it reads the columns of the whole frame, which is still there after the split."""
        plan = self._plan
        if node not in link.schema or link.reads[node] is not plan.chain.root_value:
            return False
        run = [*plan.scope.between(link.unit, self._anchor), link.unit, self._anchor]
        names = syntax.identifiers(node)
        return not any(it.changes(name) for name in names for it in run if it not in plan.removed)

    def _index_source(self, link: Link, table: ast.Call, side: Side) -> str | None:
        if not self._needs_index(table):
            return None
        if not side.held_out and any(value.resampled for value in link.reads.values()):
            return None
        return side.features if self._indexed is Holds.FEATURES else side.labels

    def _needs_index(self, table: ast.Call) -> bool:
        return self._indexed is not None and not syntax.argument(table, 1, "index")

    def _slot(self, side: Side, value: TrackedValue) -> str:
        if value.holds is Holds.LABELS:
            return side.labels or ""
        return self._slots.get((side, value), side.features)

    def _new_slot(self, link: Link, side: Side, value: TrackedValue) -> str:
        """The part's own name, unless a later statement still needs what that holds."""
        if value.holds is Holds.LABELS:
            return side.labels or ""
        later = self._links[self._links.index(link) + 1 :]
        made_later = {it for each in [link, *later] for it in each.writes.values()}
        needed = any(
            self._slot(side, read) == side.features
            for each in later
            for node, read in each.reads.items()
            if read not in made_later
            and read.holds is Holds.FEATURES
            and not self._stays(each, node)
        ) or (
            self._indexed is Holds.FEATURES
            and not link.resamples
            and not link.tables
            and any(self._needs_index(table) for each in later for table in each.tables)
        )
        if not needed:
            return side.features
        return self._plan.patch.fresh(f"{side.features.rpartition('.')[2]}_values")

    def _unsampled(self, link: Link, side: Side, named: list[Splice]) -> list[str]:
        """The held-out part gets what the sampler was given, and is not resampled."""
        splices = self._splices(link, side, named)
        lines = []
        for given, value in zip(
            syntax.arguments(link.steps[-1]), link.targets.values(), strict=True
        ):
            code = self._code(given, splices)
            if code.replace(".", "_").isidentifier() and syntax.converted(given) is None:
                self._slots[side, value] = code
            else:
                lines.append(f"{self._slot(side, value)} = {code}")
        return lines

    def _code(self, node: ast.stmt | ast.expr, splices: list[Splice]) -> str:
        script = self._script
        code = spliced(script.text, script.start(node), script.end(node), splices)
        deeper = script.indent(self._anchor.node).removeprefix(
            script.indent(self._links[0].unit.node)
        )
        return code if '"""' in code or "'''" in code else code.replace("\n", f"\n{deeper}")


def unfitted(script: Script, fit: ast.Call) -> list[Splice]:
    """Turn `fit_transform(X, y)` into `transform(X)`, or take out a `.fit(X)` within a chain."""
    end, name = script.end(fit.func), syntax.called(fit)
    if name == "fit":
        dot = script.text.rindex(".", 0, end)
        start = len(script.text[:dot].rstrip(" \t\n\\"))
        require("#" not in script.text[script.end(syntax.receiver(fit) or fit) : dot], "a comment")
        return [(start, script.end(fit), "")]
    splices = [(end - len(name), end, name.removeprefix("fit_"))]
    given = syntax.arguments(fit)
    if len(given) > 1:
        gap = script.text[script.end(given[0]) : script.start(given[-1])]
        require(not set(gap) & set("#()"), "a comment or brackets stand among the arguments")
        splices.append((script.end(given[0]), script.end(given[-1]), ""))
    return splices


def name_statistic(patch: Patch, node: ast.expr, at: Unit) -> str:
    kind = next(syntax.called(call) for call in syntax.calls(node))
    subject = summarised(node)
    chosen = values.columns(subject.slice, at) if isinstance(subject, ast.Subscript) else None
    column = min(chosen).lower() if chosen and len(chosen) == 1 else ""
    return patch.fresh(f"train_{column}_{kind}".replace("__", "_"))

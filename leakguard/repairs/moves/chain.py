"""Follows what a leaking step makes, to every statement that reads it."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from leakguard.model.roles import MODELS, Role
from leakguard.repairs import syntax
from leakguard.repairs.analysis import columns, displays, estimators, sinks, values
from leakguard.repairs.analysis.links import Holds, Link, TrackedValue
from leakguard.repairs.analysis.scope import Definition, Unit
from leakguard.repairs.analysis.tables import summarised
from leakguard.repairs.script import Unsafe, require

_MODELS = frozenset({*MODELS, Role.SEARCH})


class Chain:
    """The links from the step at `start` on, and all other readers by what they do."""

    def __init__(self, start: Unit, sole_reader: bool) -> None:
        self.scope = start.scope
        self.scope.require_transparent()
        seeds = _seeds(start)
        self.first = seeds[0]
        self.root, in_place = _root(start)
        self.root_value = TrackedValue(Holds.FEATURES, self.first, carrier=in_place)
        self.links: list[Link] = []
        self.splits: list[tuple[Unit, ast.Call]] = []
        self.cuts: list[sinks.SplitStatement] = []
        self.folds: list[sinks.FoldsCall] = []
        self.counting: list[ast.Name] = []  # in `splitter.split(X)`, which needs only their number
        self.displays: list[Unit] = []
        self.shown: list[Unit] = []  # they display what a display has computed
        self.later: list[Unit] = []  # they use what was learned, after a hold-out split
        self.others: list[Unit] = []
        self.passed: list[Unit] = []  # they leave the moved columns alone
        self.columns: columns.Columns = frozenset()
        self.incoming: dict[Unit, dict[str, TrackedValue]] = {seed: {} for seed in seeds}
        done = -1
        while pending := [unit for unit in self.incoming if unit.index > done]:
            unit = min(pending, key=lambda unit: unit.index)
            done = unit.index
            self._classify(unit, unit in seeds)
            if self.others[-1:] == [unit]:
                seen = (
                    name for name, it in self.incoming[unit].items() if it.holds is Holds.FEATURES
                )
                cut_off = not self.folds and any(name in unit.mutated for name in seen)
                # Folds can be given a copy of the frame, but not of what is projected from it.
                copied = not self.passed and not unit.bound & set(self.incoming[unit])
                require(not (sole_reader or cut_off) and (copied or not in_place), obstacle(unit))

    @property
    def units(self) -> list[Unit]:
        return [link.unit for link in self.links]

    def value(self, node: ast.expr | None, unit: Unit) -> TrackedValue | None:
        """The rows that `node` reads, through conversions or a projection of columns."""
        if node is None:
            return None
        incoming = self.incoming.get(unit, {})
        name = columns.carried(node, self.columns, unit) or syntax.unconverted(node)
        value = incoming.get(name.id) if isinstance(name, ast.Name) else None
        if not value or value.holds is Holds.LEARNED:
            return None
        # The columns of a frame are known by name, which a conversion would lose.
        projected = columns.carried(node, self.columns, unit) is name
        return value if (projected if value.carrier else name is syntax.unconverted(node)) else None

    def behind(self, wanted: Iterable[TrackedValue]) -> list[Link]:
        """The links that these values depend on, in order."""
        found: set[Link] = set()
        pending = list(wanted)
        while pending:
            value = pending.pop()
            pending += [value.earlier] if value.earlier else []
            if value.link and value.link not in found:
                found.add(value.link)
                pending += [*value.link.reads.values(), *value.link.learned]
        return [link for link in self.links if link in found]

    def readers_of(self, link: Link) -> list[Unit]:
        made = link.writes.values()
        return [
            unit for unit, seen in self.incoming.items() if any(it in made for it in seen.values())
        ]

    def _classify(self, unit: Unit, seed: bool) -> None:
        incoming = self.incoming[unit]
        rows = {name for name, value in incoming.items() if value.holds is not Holds.LEARNED}
        direct = all(self._only_source(name, value, unit) for name, value in incoming.items())
        if seed:
            require(direct and self._link(unit), "the step is not in a form that can be moved")
        elif not rows and (self.splits or self.cuts or unit in self.later):
            self.later.append(unit)
        elif not direct:
            self.others.append(unit)
        elif self._sink(unit, rows) or (rows == set(incoming) and self._passes(unit, rows)):
            pass
        elif displays.only_displays(unit) or self._only_measures(unit):
            self.displays.append(unit)
        elif self._link(unit):
            pass
        elif shown := displays.ending_in_displays(unit):
            self.displays.append(unit)
            self.shown += shown
        else:
            self.others.append(unit)

    def _only_source(self, name: str, value: TrackedValue, unit: Unit) -> bool:
        return (
            name in unit.loaded
            and not unit.reaches(name)
            and value.unit.dominates(unit)
            and not any(it.binds(name) for it in self.scope.between(value.unit, unit, name))
        )

    def _root_holds(self, unit: Unit) -> bool:
        ignoring = [*self.passed, *(link.unit for link in self.links if not link.makes_rows)]
        names = syntax.identifiers(self.root)
        rebound = self.links and any(name in self.links[0].writes for name in names)
        return not rebound and self.scope.stable(names, self.first, unit, ignoring)

    def _link(self, unit: Unit) -> bool:
        if unit.block != self.first.block:
            return False
        root = self.root_value if self._root_holds(unit) else None
        link = Link(unit, self.root, root, self.incoming[unit])
        if not link.understand() or any(_trains_model(fit, unit) for fit in link.fits):
            return False
        if any(value.carrier for value in link.reads.values()):
            self._add_columns(link)
        self.links.append(link)
        for name, value in link.writes.items():
            self._spread(name, value)
        return True

    def _add_columns(self, link: Link) -> None:
        chosen = [values.columns(it, link.unit) for it in link.selections]
        whole = len(chosen) < len(link.reads) - len(link.schema)
        if self.columns is None or None in chosen or whole:
            self.columns = None
        else:
            self.columns = self.columns.union(*(it or () for it in chosen))

    def _spread(self, name: str, value: TrackedValue) -> None:
        fitted = value.holds is Holds.LEARNED and value.link and value.link.fits
        ended_by = syntax.FITS if fitted else ()
        for reader in self.scope.readers(name, value.unit, ended_by=ended_by):
            if name == "self" and value.link and not _may_use_attribute(reader, value.link):
                continue
            if value.holds is Holds.LEARNED and isinstance(reader.node, Definition):
                self.later.append(reader)  # it stands for calls once this scope has run
            else:
                follows = reader.index > value.unit.index
                require(follows, f"a function or an earlier line reads `{name}`")
            self.incoming.setdefault(reader, {})[name] = value

    def _sink(self, unit: Unit, rows: set[str]) -> bool:
        places: list[ast.expr | None]
        split, folds = sinks.split_in(unit), sinks.folds_in(unit)
        folds = [it for it in folds if self.value(it.features, unit)]
        cuts = [it for it in sinks.cuts_in(unit) if self.value(it.frame, unit)]
        counted: list[ast.expr] = []
        if split:
            places = [*split.args, syntax.keyword(split, "stratify")]
        elif folds:
            places = [place for it in folds for place in (it.features, it.labels)]
        elif isinstance(unit.node, ast.For):
            counted = [it.args[0] for it in unit.calls if syntax.method(it) == "split" and it.args]
            places = [*counted]
        else:
            places = [it.frame for it in cuts]
        known = [it for it in places if it and self.value(it, unit)]
        explained = {syntax.base(it) or syntax.base(syntax.unconverted(it)) for it in known}
        for cut in cuts:  # a length that only ends a slice is left out of the new one
            if ends := sinks.slice_of(cut.subscript.slice, unit):
                explained |= set(syntax.names(cut.subscript.slice)) - set(syntax.names(ends))
        # Folds clone their model, so what it was fitted on before is of no account.
        explained |= {syntax.base(it.model) for it in folds}
        if not known or not all(
            name in explained or self._avoids(name, unit)
            for name in unit.names
            if name.id in self.incoming[unit] and isinstance(name.ctx, ast.Load)
        ):
            return False
        self.splits += [(unit, split)] if split else []
        self.folds += folds
        self.cuts += cuts
        self.counting += [it for it in counted if it in known and isinstance(it, ast.Name)]
        return True

    def _avoids(self, name: ast.Name, unit: Unit) -> bool:
        """Whether this use of a variable gives the same without the links."""
        if self.incoming[unit][name.id].carrier:
            return columns.avoids(name, self.columns, unit)
        sized = isinstance(unit.parents.get(name), ast.Call) or values.container(
            self.root, self.first
        )
        return syntax.same(name, self.root) and bool(sized) and self._measures(name, unit, "shape")

    def _only_measures(self, unit: Unit) -> bool:
        incoming = self.incoming[unit]
        uses = [it for it in unit.names if it.id in incoming and isinstance(it.ctx, ast.Load)]
        parted = self.splits or self.cuts  # before the split, the names of columns move along
        attributes = ("shape", "columns") if parted else ("shape",)
        return all(self._measures(name, unit, *attributes) for name in uses)

    def _measures(self, name: ast.Name, unit: Unit, *attributes: str) -> bool:
        """Whether it reads only a size or names, which a fit on fewer rows leaves as they are."""
        value, parent = self.incoming[unit][name.id], unit.parents.get(name)
        if value.holds is not Holds.FEATURES or value.resampled or value.carrier:
            return False
        if not (isinstance(parent, ast.Attribute) and parent.attr in attributes):
            return syntax.called(parent) == "len"
        outer = unit.parents.get(parent)
        if parent.attr == "shape" and syntax.constant(getattr(outer, "slice", None)) == 0:
            return True
        return all(
            not link.selections
            and not any(syntax.method(it) in ("reshape", "to_frame") for it in link.unit.calls)
            and all(
                estimators.keeps_columns(estimators.fitted_object(it), link.unit)
                for it in link.fits
            )
            for link in self.behind([value])
        )

    def _passes(self, unit: Unit, rows: set[str]) -> bool:
        """Whether the statement does the same before the moved columns change as after."""
        incoming = self.incoming[unit]
        projections = {
            frame: target.id
            for target, value in syntax.assigned_pairs(unit.node)
            if isinstance(target, ast.Name)
            and unit.block == self.first.block
            and (frame := columns.carried(value, self.columns, unit))
            and frame.id in rows
            and incoming[frame.id].carrier
        }
        uses = [it for it in unit.names if it.id in rows and not isinstance(it.ctx, ast.Store)]
        if not all(name in projections or self._avoids(name, unit) for name in uses):
            return False
        self.passed.append(unit)
        for frame, name in projections.items():
            self._spread(
                name, TrackedValue(Holds.FEATURES, unit, None, incoming[frame.id], carrier=True)
            )
        return True


def obstacle(unit: Unit) -> str:
    return f"`{unit.text.strip().splitlines()[0][:60]}` reads the step's result too"


def _trains_model(fit: ast.Call, unit: Unit) -> bool:
    made = values.constructor(syntax.receiver(fit) or fit, unit)
    return made is not None and values.role(*made) in _MODELS


def _may_use_attribute(unit: Unit, link: Link) -> bool:
    """Whether a statement that reads `self` may get at the attribute that `link` fitted."""
    fitted = [syntax.receiver(fit) for fit in link.fits]
    for name in unit.names:
        parent = unit.parents.get(name)
        if name.id == "self" and (
            not isinstance(parent, ast.Attribute)
            or parent.attr in unit.scope.functions
            or any(syntax.same(parent, it) for it in fitted)
        ):
            return True
    return not fitted


def _seeds(start: Unit) -> list[Unit]:
    """The statement, after those that compute the statistics that it applies."""
    found, pending = {start}, [start]
    while pending:
        unit = pending.pop()
        for name in unit.names:
            source = unit.scope.source(name, unit) if isinstance(name.ctx, ast.Load) else None
            if source and source[1] not in found and _is_statistic(*source):
                found.add(source[1])
                pending.append(source[1])
    return sorted(found, key=lambda unit: unit.index)


def _is_statistic(node: ast.expr, unit: Unit) -> bool:
    if isinstance(node, ast.BinOp):
        sides = [it for it in (node.left, node.right) if not isinstance(it, ast.Constant)]
        return bool(sides) and all(_is_statistic(side, unit) for side in sides)
    source = unit.scope.source(node, unit)
    return _is_statistic(*source) if source else summarised(node) is not None


def _root(start: Unit) -> tuple[ast.expr, bool]:
    """The rows that the step learns from, and whether it writes back into their frame."""
    fits = [call for call in start.calls if syntax.method(call) in syntax.FITS and call.args]
    subjects = [fit.args[0] for fit in reversed(fits)] or [
        subject
        for unit in _seeds(start)
        for node in unit.nodes
        if isinstance(node, ast.expr) and (subject := summarised(node))
    ]
    if not subjects:
        raise Unsafe("the step is not in a form that can be moved")
    root, applying = syntax.unconverted(subjects[0]), start
    if fits and not any("transform" in syntax.method(call) for call in start.calls):
        owners = start.bound | start.mutated
        readers = [it for name in sorted(owners) for it in start.scope.readers(name, start)]
        applying = next(
            (it for it in readers if any(syntax.same(n, root) for n in it.nodes)), start
        )
    frame = syntax.base(root)
    if frame and frame.id in applying.mutated:
        return frame, True
    return root, False

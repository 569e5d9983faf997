"""Move steps behind a hold-out split, or into a Pipeline for folds.

The rows must go from the step to the split through estimators alone. Behind a hold-out split, what
else reads the old result must be a mere display, and nothing may use the object before the split.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.values import constant, is_none
from leakguard.interpreter.trace.layouts import Container
from leakguard.interpreter.trace.timeline import Observation
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Split, Step
from leakguard.model.findings import Fix
from leakguard.repairs.chains import (
    Detour,
    Link,
    chain_to,
    has_labels,
    name_for,
    only_displays,
    require_refittable,
    sampler_among,
)
from leakguard.repairs.obstacles import Unsafe, require
from leakguard.repairs.positions import taken
from leakguard.repairs.program import Program, assigned_parts, place_of
from leakguard.repairs.recipes.pipelines import Folding
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking


class Sides(NamedTuple):
    """A table as a hold-out split is given it, and the variables that take its two parts."""

    given: list[Observation]
    train: str
    test: str


class HoldoutCut(NamedTuple):
    call: Observation
    last: ir.Statement  # after this one, all parts are there
    tables: list[Sides]


def move(program: Program, steps: Sequence[Step], splits: Sequence[Split]) -> Fix:
    require(len({place_of(it.site).call for it in steps}) == 1, "the statement has several steps")
    fit = program.runs_at(steps[0].site)[0]
    patch = Patch(fit.outline)
    detour = Detour(program, patch)
    outer = _outermost(splits, resamples=fit.does(Behaviour.RESAMPLES))
    calls = {place_of(it.site).call: program.runs_at(it.site)[0] for it in outer}
    holdouts, folds = [], []
    for call in calls.values():
        if call.name in ("train_test_split", "split"):
            require(call.scope is fit.scope, "the step and the split are in different functions")
            cut = _by_function(call) if call.name == "train_test_split" else _by_loop(program, call)
            holdouts.append(_Move(program, patch, detour, cut, steps))
        else:
            folds.append(Folding(program, patch, detour, call, fit, steps))
    readers, users = detour.other_readers(), detour.object_users()
    for each in holdouts:
        each.require_no_other_use(readers, users)
    stays = bool(readers or (users and not holdouts))
    if not stays:
        detour.remove_old_statements(comments_move=bool(holdouts))
    for each in holdouts:
        each.write(comments_move=not stays)
    for folding in folds:
        folding.write()
    message = "Run the step in a Pipeline, inside each fold"
    if holdouts and holdouts[0].links[0].resamples:
        message = "Split first, and resample the training part alone"
    elif holdouts:
        message = "Split first, learn from the training part, and apply that to both"
    return patch.fix(message + ("; the old line stays for what else reads it" if stays else ""))


def _outermost(splits: Sequence[Split], *, resamples: bool) -> list[Split]:
    """Splits of a training part are left for the next repair, unless narrowing mends them all."""
    outer: list[Split] = []
    for split in sorted(splits, key=lambda it: it.serial):
        if any(split.test.within(it.train) and not it.folds for it in outer):
            require(split.folds or resamples, "the training part is split again")
        else:
            outer.append(split)
    return outer


def _by_function(call: Observation) -> HoldoutCut:
    given = call.positional
    names = assigned_parts(call, 2 * len(given))
    tables = [Sides([it], *names[2 * place : 2 * place + 2]) for place, it in enumerate(given)]
    return HoldoutCut(call, call.statement, tables)


def _by_loop(program: Program, call: Observation) -> HoldoutCut:
    """`for train, test in folds.split(X):`, whose body starts by taking the parts."""
    loop = call.statement
    require(isinstance(loop, ir.For), "the folds are not cut by a loop")
    assert isinstance(loop, ir.For)
    pair = loop.target
    if loop.source is not call.node:
        counted = call.next(loop.source)
        require(counted and counted.name == "enumerate", "the folds are not cut by a loop")
        pair = (walking.children(pair) or [pair])[-1]
    keys = [getattr(it, "id", "") for it in walking.children(pair)]
    found: dict[str, dict[int, tuple[Observation, str]]] = {}
    last: ir.Statement = loop
    for statement in loop.body:
        cuts = list(_cuts_in(statement, call, keys))
        for side, table, name in cuts:
            found.setdefault(table.variable, {}).setdefault(side, (table, name))
        last = statement if cuts else last
    tables = [
        Sides([it[0][0], it[1][0]], it[0][1], it[1][1]) for it in found.values() if len(it) == 2
    ]
    require(len(keys) == 2 and tables, "the parts of each fold are not taken plainly")
    for sides in tables:
        for given, name in zip(sides.given, (sides.train, sides.test), strict=True):
            outline = given.outline
            for reader in program.readers(name, given, given.statement):
                use = outline.statement_of[reader]
                late = outline.dominates(last, use) or use not in outline.within(loop)
                require(late, f"`{name}` is used too early")
    return HoldoutCut(call, last, tables)


def _cuts_in(
    statement: ir.Statement, call: Observation, keys: list[str]
) -> list[tuple[int, Observation, str]]:
    if not (isinstance(statement, ir.Assign) and len(statement.targets) == 1):
        return []
    pairs = [(statement.targets[0], statement.value)]
    if isinstance(statement.value, ir.Sequence):
        pairs = list(zip(*map(walking.children, pairs[0]), strict=False))
    cuts = []
    for target, value in pairs:
        match target, value:
            case ir.Name(id=name), ir.Subscript(
                value=(ir.Name() as table) | ir.Attribute(value=ir.Name() as table, name="iloc"),
                index=ir.Name(id=key)
                | ir.Sequence(items=[ir.Name(id=key), ir.Slice(None, None, None)]),
            ) if key in keys and (seen := call.next(table)):
                cuts.append((keys.index(key), seen, name))
    return cuts


class _Move:
    def __init__(
        self, program: Program, patch: Patch, detour: Detour, cut: HoldoutCut, steps: Sequence[Step]
    ) -> None:
        self._program, self._patch, self._detour, self._cut = program, patch, detour, cut
        carrying = [it for it in cut.tables if any(map(it.given[0].carries, steps))]
        require(carrying, "the step's result is not what is split")
        self._features = carrying[0]
        self.links = chain_to(program, self._features.given[0], place_of(steps[0].site).call)
        self._sampler = sampler_among(self.links)
        self._labels = self._labels_among([it for it in cut.tables if it is not self._features])
        require(
            all(it in (self._features, self._labels) for it in carrying),
            "the step's result is split twice",
        )
        for link in self.links:
            require_refittable(program, link, steps, cut.call)
        self._features_read = [*self._features.given, *self._also_given(self._features)]
        self._labels_read: list[Observation] = []
        if self._sampler and self._labels:
            self._require_free_size()
            self._labels_read = [*self._labels.given, *self._also_given(self._labels)]
        detour.add(self.links, *(it.node for it in (*self._features_read, *self._labels_read)))

    def _also_given(self, sides: Sides) -> list[Observation]:
        """The same variable, as `stratify` or as an argument of a splitter."""
        name, nodes = sides.given[0].variable, [it.node for it in sides.given]
        return [
            it
            for it in self._cut.call.arguments
            if name and it.variable == name and it.node not in nodes
        ]

    def _labels_among(self, others: list[Sides]) -> Sides | None:
        supervised = [link for link in self.links if link.labels]
        if not supervised:
            return None
        for sides in others:
            if all(has_labels(link, self._sampler, sides.given[0]) for link in supervised):
                require(sides.train != sides.test, "the labels' parts are thrown away")
                return sides
        raise Unsafe("the step's labels are not split with its rows")

    def _require_free_size(self) -> None:
        call = self._cut.call
        self._program.require_no_twin(call, since=self.links[0].call.time)
        require(len(self._cut.tables) == 2, "a third table is split with the resampled rows")
        for option in call.arguments:
            mine = option.variable in [it.given[0].variable for it in self._cut.tables]
            require(mine or not option.table, "the split reads the resampled rows in another way")
        for size in (call.argument(None, "train_size"), call.argument(None, "test_size")):
            share = not size or isinstance(constant(size.value), float) or is_none(size.value)
            require(share, "the split may count resampled rows")

    def require_no_other_use(
        self, readers: list[tuple[ir.Name, Observation]], users: list[tuple[ir.Name, Observation]]
    ) -> None:
        program, call = self._program, self._cut.call
        # Resampling leaves the columns be, so a later fit on the old rows still goes with the rest.
        same_columns = all(link.resamples for link in self.links)
        for reader, seen in readers:
            later = same_columns and all(
                it.time > call.time for it in program.timeline.runs(reader)
            )
            require(
                later or only_displays(program, reader, seen), f"something else reads `{reader.id}`"
            )
        for user, seen in () if same_columns else users:
            outline, runs = seen.outline, program.timeline.runs(user)
            statement = outline.statement_of[user]
            elsewhere = outline.owner[statement] is not outline.owner[call.statement]
            after = elsewhere or outline.dominates(self._cut.last, statement)
            in_time = all(it.time > call.time for it in runs) and not (
                elsewhere and call.name == "split"
            )
            require(after and in_time, f"`{user.id}` is used where it would not be fitted yet")
        for link in self.links:
            if link.owner and not link.resamples:
                sightings = program.timeline.aliases(link.owner.value)
                early = any(link.call.time < it.time < call.time for it in sightings)
                require(not early, "the step's object is used before the split")

    def write(self, *, comments_move: bool) -> None:
        patch, call, first = self._patch, self._cut.call, self.links[0]
        self._redirect(self._features_read, first, first.source)
        if self._sampler and self._sampler.labels:
            self._redirect(self._labels_read, self._sampler, self._sampler.labels)
        train, test = self._features.train, self._features.test
        require(train != test, "the parts are thrown away")
        lines = [f"{train}, {test} = {train}.copy(), {test}.copy()"] if first.columns else []
        for link in self.links:
            above, trailing = (
                patch.comments(link.statement) if link.statement and comments_move else ([], "")
            )
            own = self._lines(link, self._detour.step_object(link, call))
            lines += [*above, own[0] + trailing, *own[1:]]
        patch.insert_after(self._cut.last, *lines)

    def _redirect(self, readers: list[Observation], link: Link, source: Observation) -> None:
        patch, container = self._patch, self._program.layout(source).container
        for reader in readers:
            raw = self._detour.unprepared(link, source, reader)
            outer = reader.outline.parent.get(reader.node)
            outer = reader.outline.parent.get(outer) if isinstance(outer, ir.Attribute) else outer
            if isinstance(outer, ir.Subscript):  # a fold's rows, of what may be another type now
                require(container is not Container.LIST, "the unprepared rows are a list")
                key = (walking.children(outer.index) or [outer.index])[0]
                patch.replace(outer, taken(raw, container, patch.code(key)))
            elif raw != reader.variable:
                patch.replace(reader.node, raw)

    def _lines(self, link: Link, step: str) -> list[str]:
        train, test = self._features.train, self._features.test
        labels = f", {self._labels.train}" if link.labels and self._labels else ""
        if link.resamples:
            return [f"{train}{labels} = {step}.{link.fit.name}({train}{labels})"]
        lines = []
        if step.endswith(")"):
            name = self._patch.fresh(name_for(link.class_name))
            lines, step = [f"{name} = {step}"], name
        key = f"[{self._patch.code(link.columns.node)}]" if link.columns else ""
        return [
            *lines,
            f"{train}{key} = {step}.fit_transform({train}{key}{labels}){link.conversion}",
            f"{test}{key} = {step}.transform({test}{key}){link.conversion}",
        ]


def leave_held_out_rows(program: Program, step: Step) -> Fix:
    call = program.runs_at(step.site)[0]
    patch = Patch(call.outline)
    given = [patch.code(it.node) for it in call.arguments]
    require(call.does(Behaviour.RESAMPLES), "the rows are resampled by hand")
    if given == assigned_parts(call, len(given)):
        patch.remove(call.statement)
    else:
        patch.replace(call.node, ", ".join(given))
    return patch.fix("Leave the held-out rows as they are")

"""Runs a preparation after the split: fitted on the training part, and applied to both."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, sinks, values
from leakguard.repairs.analysis.links import Holds, Link, TrackedValue
from leakguard.repairs.analysis.pairs import says_test, says_train
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.chain import Chain
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.moves.replay import Replay, Side
from leakguard.repairs.script import Unsafe, require


class HoldoutMove(NamedTuple):
    unit: Unit  # the last statement of the split
    features: TrackedValue
    split: ast.Call | None
    cuts: tuple[sinks.SplitStatement, ...] = ()  # the training side first


def holdouts_of(chain: Chain) -> list[HoldoutMove]:
    found = []
    for unit, split in chain.splits:
        given = [chain.value(array, unit) for array in split.args]
        features = [value for value in given if value and value.holds is Holds.FEATURES]
        require(len(features) == 1, "the split takes the step's result twice, or only its labels")
        found.append(HoldoutMove(unit, features[0], split))
    pairs: dict[object, dict[int, sinks.SplitStatement]] = {}
    for cut in chain.cuts:
        side, key = sinks.side_of(cut.subscript.slice, cut.unit) or (0, "")
        pair = pairs.setdefault((key, cut.unit.block, chain.value(cut.frame, cut.unit)), {})
        require(pair.setdefault(side, cut) is cut, "the rows are cut more than once")
    for pair in pairs.values():
        require(len(pair) == 2, "only one side is cut from the step's result")
        train, test = sorted(pair.values(), key=_is_trained_on, reverse=True)
        if _is_trained_on(train) == _is_trained_on(test):  # then convention must do
            train, test = pair[0], pair[1]
            swapped = says_test(train.target.id) or says_train(test.target.id)
            require(not (swapped or _is_masked((train, test))), "the training side is not clear")
        value = chain.value(train.frame, train.unit)
        assert value
        require(value.holds is Holds.FEATURES and not value.resampled, "resampled rows are cut")
        last = max(train.unit, test.unit, key=lambda unit: unit.index)
        found.append(HoldoutMove(last, value, None, (train, test)))
    return found


def _is_trained_on(cut: sinks.SplitStatement) -> bool:
    return any(
        syntax.method(call) == "fit"
        and call.args
        and syntax.same(syntax.base(call.args[0]), cut.target)
        for unit in cut.unit.scope.readers(cut.target.id, cut.unit)
        for call in unit.calls
    )


def _is_masked(cuts: tuple[sinks.SplitStatement, ...]) -> bool:
    return any(isinstance(cut.subscript.slice, ast.UnaryOp) for cut in cuts)


def replay_after(plan: MovePlan, holdout: HoldoutMove, movers: list[Link]) -> tuple[Unit, str]:
    """Gives the statement that the new lines follow, and the training part's name."""
    chain = plan.chain
    needed = chain.behind([holdout.features])
    links = [link for link in chain.links if link in needed or link in movers]
    entry = _entry(chain, needed, holdout.features)
    if holdout.split:
        anchor, sides, after = _feed_split(plan, holdout, holdout.split, needed, entry)
    else:
        anchor, sides, after = _feed_cuts(plan, holdout, needed, entry)
    for link in links:
        _require_movable(plan, link, anchor)
    indexed = _indexed(plan, holdout, links, entry)
    if indexed and any(link.tables for link in links):
        _require_no_positions(plan, sides, anchor)
    lines = Replay(plan, links, holdout.features, anchor, indexed).lines(sides)
    plan.patch.insert_after(anchor.node, [*lines, *after])
    return anchor, sides[0].features


def _entry(
    chain: Chain, needed: list[Link], features: TrackedValue
) -> tuple[ast.expr, Unit] | None:
    """The unprepared rows, unless the split is given them anyway once the links are gone."""
    if features.carrier:
        return None
    if not chain.root_value.carrier:
        return chain.root, chain.first
    leaving = [
        (node, link.unit)
        for link in needed
        for node, value in link.reads.items()
        if value.carrier and link.targets and node not in link.schema
    ]
    require(len({unit for _, unit in leaving}) == 1, "the frame is read in several states")
    return leaving[0]


def _labels(needed: list[Link]) -> tuple[ast.expr, Unit] | None:
    found = [(node, link.unit) for link in needed for node in link.labels]
    require(all(syntax.same(node, found[0][0]) for node, _ in found), "the steps' labels differ")
    return found[0] if found else None


def _feed_split(
    plan: MovePlan,
    holdout: HoldoutMove,
    split: ast.Call,
    needed: list[Link],
    entry: tuple[ast.expr, Unit] | None,
) -> tuple[Unit, tuple[Side, Side], list[str]]:
    chain, unit, labels = plan.chain, holdout.unit, _labels(needed)
    given = [chain.value(array, unit) for array in split.args]
    at = given.index(holdout.features)
    if entry:
        require(isinstance(split.args[at], ast.Name), "the split converts the step's result")
        plan.patch.replace(split.args[at], plan.raw(*entry, unit))
    others = [number for number in range(len(given)) if number != at]
    label_at = others[0] if len(others) == 1 else None
    stratify = syntax.keyword(split, "stratify")
    strata = chain.value(stratify, unit)
    if holdout.features.resampled:
        require(labels and label_at is not None and given[label_at], "the labels go another way")
        assert labels and label_at is not None
        for option in ("test_size", "train_size"):
            size = values.settled(syntax.keyword(split, option) or split, unit)[0]
            counted = isinstance(syntax.constant(size), int) or syntax.called(size) == "int"
            require(not counted, f"`{option}` counts the resampled rows")
        require(strata or not stratify or syntax.constant(stratify) is None, "`stratify` differs")
        for place in filter(None, [split.args[label_at], stratify if strata else None]):
            plan.patch.replace(syntax.unconverted(place), plan.raw(*labels, unit))
    else:
        require(not strata, "the split is stratified by the step's result")
        if labels:
            label_at = _position_of(plan, labels, split, unit)
    parts = [plan.script.code(part) for part in sinks.parts_of(unit, split)]
    after = []
    if isinstance(unit.node, ast.Return):
        stems = [name.id if (name := syntax.base(it)) else "part" for it in split.args]
        stems[at] = name.id if entry and (name := syntax.base(entry[0])) else stems[at]
        parts = [plan.patch.fresh(f"{it}_{side}") for it in stems for side in ("train", "test")]
        start = plan.script.start(unit.node)
        plan.patch.splice(start, start + len("return"), f"{', '.join(parts)} =")
        after = [f"return {', '.join(parts)}"]
    discarded = {number // 2 for number, part in enumerate(parts) if parts.count(part) > 1}
    require(discarded.isdisjoint([at, label_at] if labels else [at]), "a part is thrown away")
    label_at = None if label_at in discarded else label_at
    train, test = (
        Side(parts[2 * at + side], None if label_at is None else parts[2 * label_at + side], side)
        for side in (0, 1)
    )
    return unit, (train, test), after


def _position_of(plan: MovePlan, labels: tuple[ast.expr, Unit], split: ast.Call, unit: Unit) -> int:
    node, at = labels
    ignoring = [*plan.chain.units, *plan.chain.passed]
    for number, array in enumerate(split.args):
        array = syntax.unconverted(array)
        spellings = [(array, unit), unit.scope.source(array, unit) or (array, unit)]
        for spelling, where in spellings:
            first, last = sorted((at, where), key=lambda it: it.index)
            if syntax.same(syntax.unconverted(spelling), node) and plan.scope.stable(
                syntax.identifiers(node), first, last, ignoring
            ):
                return number
    raise Unsafe("the step's labels are not among what is split")


def _feed_cuts(
    plan: MovePlan, holdout: HoldoutMove, needed: list[Link], entry: tuple[ast.expr, Unit] | None
) -> tuple[Unit, tuple[Side, Side], list[str]]:
    sides, anchor, labels = [], holdout.unit, _labels(needed)
    for number, cut in enumerate(holdout.cuts):
        if entry:
            frame = plan.raw(*entry, cut.unit)
            require(
                re.fullmatch(r"[\w.]+(?:[\[(].*[\])])?", frame, re.DOTALL), "its input is complex"
            )
            container = values.container(*entry)
            ends = sinks.slice_of(cut.subscript.slice, cut.unit)
            require(container or ends, "its type is unknown")
            if ends and not syntax.same(ends, cut.subscript.slice):
                bounds = (plan.script.code(it) if it else "" for it in (ends.lower, ends.upper))
                plan.patch.replace(cut.subscript.slice, ":".join(bounds))
            by_position = container == "pandas" and not _is_masked(holdout.cuts)
            plan.patch.replace(cut.subscript.value, f"{frame}.iloc" if by_position else frame)
        if any(link.changed for link in needed):  # a slice is a view
            end = plan.script.end(cut.subscript)
            plan.patch.splice(end, end, ".copy()")
        label = _label_cut(cut, labels[0]) if labels else None
        anchor = label.unit if label and label.unit.index > anchor.index else anchor
        sides.append(Side(cut.target.id, label.target.id if label else None, number))
    for cut in holdout.cuts:
        early = [
            it for it in plan.scope.readers(cut.target.id, cut.unit) if it.index <= anchor.index
        ]
        require(not early, f"`{cut.target.id}` is read before the split is complete")
    return anchor, (sides[0], sides[1]), []


def _label_cut(features: sinks.SplitStatement, labels: ast.expr) -> sinks.SplitStatement:
    index = features.unit.index
    for unit in features.unit.scope.units[max(index - 3, 0) : index + 4]:
        for cut in sinks.cuts_in(unit) if unit.block == features.unit.block else ():
            same_rows = syntax.same(cut.subscript.slice, features.subscript.slice)
            if same_rows and syntax.same(cut.frame, labels):
                return cut
    raise Unsafe("the step's labels are not among what is split")


def _require_movable(plan: MovePlan, link: Link, anchor: Unit) -> None:
    owners = [estimators.fitted_object(call) for call in (*link.fits, *link.steps)]
    for call in link.fits:
        owner = estimators.fitted_object(call)
        estimators.require_reusable(owner, link.unit)
        estimators.require_free_width(owner, link.unit)
        if link.resamples:
            require(estimators.keeps_columns(owner, link.unit), "the sampler may transform too")
        elif link is not plan.chain.links[0]:
            require(estimators.class_name(owner, link.unit), "a later step's class is unknown")
    objects = {name.id for owner in owners if (name := syntax.base(owner))}
    rows = {name for node in (*link.reads, *link.labels) for name in syntax.names(node)}
    reading = (it for it in link.unit.names if it not in rows and isinstance(it.ctx, ast.Load))
    foreign = {name.id for name in reading} - objects - set(link.incoming)
    plan.require_unchanged(foreign, link.unit, anchor)
    plan.require_same_object(objects, link.unit, anchor)
    for variable, value in link.writes.items():
        if value.holds is Holds.LEARNED and variable != "self":
            _require_no_capture(plan, variable, link, anchor)


def _require_no_capture(plan: MovePlan, name: str, link: Link, anchor: Unit) -> None:
    """Setting `name` after the split must not take the place of what another statement set."""
    own = plan.chain.units
    between = [it for it in plan.scope.between(link.unit, anchor) if it not in own]
    if any(unit.changes(name) for unit in [*between, anchor]):
        later = plan.scope.readers(name, anchor, ended_by=syntax.FITS)
        require(not later, f"`{name}` is set again before the split")


def _require_no_positions(plan: MovePlan, sides: tuple[Side, Side], anchor: Unit) -> None:
    """The index of a frame that was rebuilt from an array held positions, and now holds labels."""
    indexes = [f"{side.features}.index" for side in sides]
    for unit in plan.scope.units[anchor.index + 1 :]:
        if not any(index in unit.text for index in indexes):
            continue
        for node in unit.nodes:
            if isinstance(node, ast.Subscript) and getattr(node.value, "attr", "") != "loc":
                by_position = any(index in ast.unparse(node.slice) for index in indexes)
                require(not by_position, "a part's index is used as positions")


def _indexed(
    plan: MovePlan, holdout: HoldoutMove, links: list[Link], entry: tuple[ast.expr, Unit] | None
) -> Holds | None:
    """Which part has a pandas index, for a frame that is rebuilt from an array to take."""
    root = plan.chain.root_value
    named = any(link.reads[node] is root for link in links for node in link.schema)
    if not entry or named or values.container(*entry) == "pandas":
        return Holds.FEATURES
    arrays = holdout.split.args if holdout.split else []
    if len(arrays) == 2 and "pandas" in (values.container(it, holdout.unit) for it in arrays):
        return Holds.LABELS
    return None

"""Moves a step behind each split that its result reaches."""

from __future__ import annotations

import ast
from typing import NamedTuple

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, sinks
from leakguard.repairs.analysis.links import Holds, Link
from leakguard.repairs.analysis.scope import Definition, Unit, VariableScope
from leakguard.repairs.moves import normalise
from leakguard.repairs.moves.chain import Chain, obstacle
from leakguard.repairs.moves.folds import Pipelining
from leakguard.repairs.moves.holdout import HoldoutMove, holdouts_of, replay_after
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.moves.previews import preview
from leakguard.repairs.script import Script, require


class Moved(NamedTuple):
    script: Script
    steps: list[Unit]  # the step in its new place, after each hold-out split, if asked for
    pipelined: bool
    kept: bool  # the old statement stays, for its other readers


def move(start: Unit, *, sole_reader: bool = False, located: bool = False, depth: int = 0) -> Moved:
    """`sole_reader` says beforehand that nothing but splits may read the result, to fail early.

    `located` asks for the step's new places, which takes parsing the result.
    """
    start = normalise.normalised(start)
    chain = Chain(start, sole_reader)
    plan = MovePlan(chain)
    holdouts = holdouts_of(chain)
    pipelines = [Pipelining(plan, folds) for folds in chain.folds]
    require(
        holdouts or pipelines, obstacle(chain.others[0]) if chain.others else "no split in reach"
    )
    needed = chain.behind(holdout.features for holdout in holdouts)
    needed = [it for it in chain.links if it in needed or any(it in p.links for p in pipelines)]
    require(any(link.unit is start for link in needed), "the step's result is not what is split")
    movers = _movers(chain, needed, holdouts) if holdouts else []
    kept = _settle_removal(plan, needed, movers, holdouts, pipelines)
    if holdouts:
        _require_only_displayed(plan, needed, kept, holdouts)
    else:
        _require_no_other_split(chain, kept)
    if chain.root_value.carrier:
        _require_own_frame(chain)
        if holdouts and any(link.changed for link in kept):
            preview(plan, kept, min((it.unit for it in holdouts), key=lambda it: it.index))
    for name in chain.counting:
        unit = next(unit for unit in chain.incoming if name in unit.names)
        if not chain.root_value.carrier:
            plan.patch.replace(name, plan.raw(chain.root, chain.first, unit))
    for pipeline in pipelines:
        pipeline.write()
    anchors = [replay_after(plan, holdout, movers) for holdout in holdouts]
    for unit in plan.removed:
        plan.patch.remove(unit.node, len(plan.comments_of(unit)) if holdouts else 0)
    script = plan.patch.apply()
    # The training part may be split again, into folds or a validation set.
    parted = any(sinks.parted_later(it, [train.partition(".")[0]]) for it, train in anchors)
    module = VariableScope(script, None, None) if anchors and (parted or located) else None
    steps = [
        _new_place(module.unit_at(plan.patch.moved(plan.script.start(anchor.node))), start)
        for anchor, _ in anchors
        if module
    ]
    moved = Moved(script, steps, bool(pipelines), any(link.unit is start for link in kept))
    if not parted:
        return moved
    require(len(steps) == 1 and depth < 2, "the training part is split again")
    again = move(steps[0], located=located, depth=depth + 1)
    return again._replace(pipelined=again.pipelined or moved.pipelined, kept=moved.kept)


def _new_place(anchor: Unit, start: Unit) -> Unit:
    """The statement after the split that does on the training part what `start` did."""
    methods = {syntax.method(call) for call in start.calls} & syntax.FITS
    following = anchor.scope.units[anchor.index + 1 :]
    if not methods:
        return next(unit for unit in following if unit.mutated or unit.bound & unit.loaded)
    return next(it for it in following if methods & {syntax.method(call) for call in it.calls})


def _movers(chain: Chain, needed: list[Link], holdouts: list[HoldoutMove]) -> list[Link]:
    """The statements that use what was learned before the split, and so must follow the fit."""
    for unit in chain.others:
        require(False, obstacle(unit))
    displayed = set(chain.displays)
    movers = []
    for link in reversed(chain.links):
        if link in needed:
            continue
        readers = chain.readers_of(link)
        changes_frame = link.changed and link.changed.carrier
        if (readers or link.makes_rows) and displayed >= set(readers) and not changes_frame:
            displayed.add(link.unit)
        else:
            reads_rows = link.makes_rows or len(link.reads) > len(link.schema)
            late = link.unit.index > holdouts[0].unit.index
            require(not (reads_rows or late) and displayed.isdisjoint(readers), obstacle(link.unit))
            movers.append(link)
    only = holdouts[0].unit if len(holdouts) == 1 else None
    if movers:
        require(only and only.block == chain.first.block, obstacle(movers[0].unit))
    for unit in chain.later:
        at_the_end = isinstance(unit.node, Definition) and only and only.block == chain.first.block
        require(at_the_end or (only and only.dominates(unit)), obstacle(unit))
    return movers


def _settle_removal(
    plan: MovePlan,
    needed: list[Link],
    movers: list[Link],
    holdouts: list[HoldoutMove],
    pipelines: list[Pipelining],
) -> list[Link]:
    """Remove each link that nothing reads any more. Gives those that stay."""
    chain = plan.chain
    served = {*chain.passed, *(unit for unit, _ in chain.splits), *(it.unit for it in chain.cuts)}
    served.update(it.unit for it in chain.folds)
    served.update(unit for unit in chain.incoming if set(chain.counting) & set(unit.names))
    served.update(chain.later if holdouts else ())
    given = [(node, unit) for it in pipelines for node, unit, _ in it.followers.given]
    twins = {unit for it in pipelines for unit in it.followers.twins}
    redirected = {name for node, _ in given for name in syntax.names(node)}
    for _, unit in given:
        reads = (it for it in unit.names if isinstance(it.ctx, ast.Load))
        if all(it in redirected for it in reads if _is_prepared(chain, it.id, unit, needed, twins)):
            served.add(unit)
    kept = []
    for link in reversed(chain.links):
        if link in movers or (
            (link in needed or link.unit in twins)
            and all(it in served or it in plan.removed for it in _final_readers(chain, link))
        ):
            plan.removed.append(link.unit)
        elif link in needed:
            kept.append(link)
    return kept[::-1]


def _is_prepared(chain: Chain, name: str, unit: Unit, needed: list[Link], twins: set[Unit]) -> bool:
    value = chain.incoming.get(unit, {}).get(name)
    return bool(value and (value.carrier or value.link in needed or value.unit in twins))


def _final_readers(chain: Chain, link: Link) -> list[Unit]:
    """Its readers, and those of the frames that were projected from its result."""
    found = []
    for unit, incoming in chain.incoming.items():
        for value in incoming.values():
            while value.earlier:
                value = value.earlier
            found += [unit] if value.link is link else []
    return found


def _require_only_displayed(
    plan: MovePlan, needed: list[Link], kept: list[Link], holdouts: list[HoldoutMove]
) -> None:
    chain = plan.chain
    for link in kept:
        again = any(
            it.holds is Holds.LEARNED and name in link.unit.loaded
            for name, it in link.writes.items()
        )
        require(link.fits or not again, obstacle(link.unit))
    first = min(holdout.unit.index for holdout in holdouts)
    shown = [
        link.unit for link in chain.links if link not in needed and link.unit not in plan.removed
    ]
    # A model's columns may be labelled by those of the old result, so both must be the same.
    for unit in (it for it in [*chain.displays, *chain.shown, *shown] if it.index > first):
        fits = ((estimators.fitted_object(it), link.unit) for link in needed for it in link.fits)
        require(all(estimators.keeps_columns(*fit) for fit in fits), obstacle(unit))


def _require_no_other_split(chain: Chain, kept: list[Link]) -> None:
    served = {folds.unit for folds in chain.folds}
    for link in kept:
        names = [name for name, value in link.writes.items() if value.holds is Holds.FEATURES]
        for unit in sinks.parted_later(link.unit, names):
            require(unit in served, obstacle(unit))


def _require_own_frame(chain: Chain) -> None:
    """A change in place shows through every other name of the frame, the caller's too."""
    assert isinstance(chain.root, ast.Name)
    name, scope = chain.root.id, chain.scope
    binding = scope.binding(name, chain.first)
    own = scope.is_local(name) and (binding or name not in scope.parameters)
    require(own and not (binding and isinstance(binding.node, ast.For)), f"`{name}` is shared")
    source = scope.source(chain.root, chain.first)
    require(
        not source or not isinstance(source[0], ast.Name | ast.Attribute), f"`{name}` is shared"
    )
    for unit in scope.units[binding.index + 1 if binding else 0 : chain.first.index]:
        for use in unit.names if name in unit.text else ():
            parent = unit.parents.get(use)
            held = isinstance(parent, ast.Assign | ast.List | ast.Tuple | ast.Dict)
            held = held and (parent is unit.node or unit.parents.get(parent or use) is unit.node)
            stored = syntax.method(parent) == "append" or (held and syntax.assignment(unit.node))
            require(
                use.id != name or isinstance(use.ctx, ast.Store) or not stored,
                f"`{name}` is shared",
            )

"""Lines that display a frame whose change has moved get a changed copy, and show what they did."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis.links import Holds, Link
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.chain import obstacle
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.patch import spliced
from leakguard.repairs.script import require

_SUFFIX = "_preview"
_MOST_COPIES = 3  # more would bury the author's code


def preview(plan: MovePlan, kept: list[Link], split: Unit) -> None:
    chain = plan.chain
    assert isinstance(chain.root, ast.Name)
    name = chain.root.id
    first = next(link.unit for link in kept if link.changed)
    viewers = {
        unit: frames
        for unit, incoming in sorted(chain.incoming.items(), key=lambda it: it[0].index)
        if unit in chain.displays or (unit in chain.units and unit not in plan.removed)
        if (frames := {it for it, value in incoming.items() if value.carrier}) or unit is first
    }
    changes = [it.index for it in chain.passed if it.changes(name)]
    for unit, frames in viewers.items():
        if not frames <= {name} or any(index < unit.index for index in changes):
            require(len(kept) == 1, obstacle(unit))
            _preview_each_state(plan, kept[0], viewers, split)
            return
    copy = plan.patch.fresh(name + _SUFFIX)
    plan.patch.insert_before(first.node, [f"{copy} = {name}.copy()"])
    for unit in viewers:
        _rename(plan, unit, name, copy)


def _preview_each_state(
    plan: MovePlan, link: Link, viewers: dict[Unit, set[str]], split: Unit
) -> None:
    """The frame goes on changing, so the step is made on a copy just before each display."""
    chain, scope, step = plan.chain, plan.scope, link.unit
    del viewers[step]
    for unit, incoming in chain.incoming.items():
        learns = any(value.holds is Holds.LEARNED for value in incoming.values())
        require(not learns or unit in chain.later, obstacle(unit))
    for unit in chain.passed:
        picks_rows = "dropna" in unit.text or any(isinstance(it, ast.Compare) for it in unit.nodes)
        require(not (picks_rows and unit.bound), obstacle(unit))
    copies: list[tuple[str, Unit, str]] = []  # the frame, where it is copied, and the copy
    for unit, frames in viewers.items():
        require(len(frames) == 1 and unit not in chain.units, obstacle(unit))
        (frame,) = frames
        current = (
            new
            for old, at, new in copies
            if old == frame and (new == old or scope.stable([old], at, unit))
        )
        if not (copy := next(current, None)):
            at = next(it for it in scope.units[unit.index :: -1] if it.block == step.block)
            in_time = step.index < at.index and (at.index < split.index or not link.fits)
            usable = at is unit or (scope.stable([frame], at, unit) and not at.changes(frame))
            require(in_time and usable and len(copies) < _MOST_COPIES, obstacle(unit))
            copy = _write_copy(plan, step, frame, at)
            copies.append((frame, at, copy))
        _rename(plan, unit, frame, copy)
    plan.removed.append(step)


def _write_copy(plan: MovePlan, step: Unit, frame: str, at: Unit) -> str:
    script, root = plan.script, plan.chain.root
    uses = [it for it in step.names if syntax.same(it, root)]
    plan.require_unchanged({it.id for it in step.names if it not in uses}, step, at)
    # The preview of an earlier repair is displayed and nothing else, so it needs no copy.
    readers = (it for it, seen in plan.chain.incoming.items() if frame in seen)
    own = _SUFFIX in frame and all(
        it in plan.chain.displays or (it in plan.chain.passed and not it.bound) for it in readers
    )
    copy = frame if own else plan.patch.fresh(frame + _SUFFIX)
    splices = [(script.start(it), script.end(it), copy) for it in uses]
    code = spliced(script.text, script.start(step.node), script.end(step.node), splices)
    plan.patch.insert_before(at.node, [code] if own else [f"{copy} = {frame}.copy()", code])
    return copy


def _rename(plan: MovePlan, unit: Unit, name: str, copy: str) -> None:
    for use in (it for it in unit.names if it.id == name != copy):
        plan.patch.rename(use, copy)

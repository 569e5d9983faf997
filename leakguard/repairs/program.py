"""A finished run, and the questions about it that several recipes ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.values import Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.trace.layouts import Layouts, RowLayout
from leakguard.interpreter.trace.timeline import Observation, Timeline, identity
from leakguard.libraries import specs
from leakguard.libraries.keras.behaviours import WIDTH_ARGUMENTS
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Site, Step, Use
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.syntax import ir, walking

_SMALLEST_VOCABULARY = 3  # a smaller number in a shape is a count of channels or steps


def place_of(site: Site) -> Place:
    assert isinstance(site, Place)
    return site


@cache
def _behaviours() -> dict[str, Behaviour]:
    found: dict[str, Behaviour] = {}
    for spec in specs():
        for behaviour, names in spec.behaviours:
            for name in names.split():
                found[name] = found.get(name, Behaviour.UNKNOWN) | behaviour
    return found


def is_known_to(name: str, behaviour: Behaviour) -> bool:
    return bool(_behaviours().get(name, Behaviour.UNKNOWN) & behaviour)


def parts_of(value: Value, depth: int = 0) -> Iterator[Value]:
    """An estimator and all that it is set up with."""
    for option in options_of(value):
        yield option
        inner: Iterable[Value] = ()
        if isinstance(option, Estimator):
            inner = option.parameters().values()
        elif isinstance(option, Seq | Dict):
            inner = option.items if isinstance(option, Seq) else option.store.values()
        for part in inner if depth < 8 else ():
            if isinstance(part, Value):
                yield from parts_of(part, depth + 1)


def assigned_parts(call: Observation, count: int) -> list[str]:
    """The variables of `a, b = call(...)`."""
    match call.statement, call.node:
        case ir.Assign(targets=[ir.Sequence(items=parts)], value=value), ir.CallExpr() as node:
            names = [it.id for it in parts if isinstance(it, ir.Name)]
            if value is node and len(names) == len(parts) == count and not walking.unpacks(node):
                return names
    raise Unsafe(f"the result of `{call.name}` is not assigned plainly")


def estimators_in(value: Value) -> list[Estimator]:
    return [part for part in parts_of(value) if isinstance(part, Estimator)]


class Program:
    def __init__(self, recording: Evaluations) -> None:
        self._recording = recording

    @cached_property
    def timeline(self) -> Timeline:
        require(self._recording.complete, "the program is too long to be recorded")
        return Timeline(self._recording, _behaviours())

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.timeline)

    def layout(self, seen: Observation, time: int | None = None) -> RowLayout:
        return self.layouts.of(seen, time)

    @cached_property
    def calls(self) -> dict[str, list[Observation]]:
        """Every call that was made, by the last name of what it calls."""
        found = defaultdict(list)
        for time in self.timeline.calls:
            call = self.timeline[time]
            found[call.name].append(call)
        return found

    def calls_that(self, behaviour: Behaviour) -> list[Observation]:
        names = [name for name in self.calls if is_known_to(name, behaviour)]
        return [call for name in names for call in self.calls[name]]

    def runs_at(self, site: Site) -> list[Observation]:
        runs = self.timeline.runs(place_of(site).call)
        require(runs, "the step or the split is not a call that can be rewritten")
        return runs

    def readers(self, name: str, seen: Observation, writer: ir.Statement) -> list[ir.Name]:
        by_name = any(map(seen.outline.mentions.get, ("eval", "exec", "globals", "locals", "vars")))
        require(not by_name, "variables are looked up by name")
        return known(seen.outline.readers(name, writer), f"a function reads `{name}`")

    def require_no_twin(self, split: Observation, since: int = -1) -> None:
        """Splits that share a seed may count on getting the same rows, of tables made `since`."""
        seeds = {}
        for call in self.calls[split.name]:
            seed = call.argument(None, "random_state")
            made = (self.timeline.origins.get(identity(it.value)) for it in call.arguments[:1])
            recent = call.node is split.node or all(not it or it[0] >= since for it in made)
            if recent and (seed or (call.receiver and estimators_in(call.receiver.value))):
                seeds[call.node] = seed.value.text() if seed else ""
        own = seeds.pop(split.node, None)
        require(own not in seeds.values(), "another split may need to get the same rows")

    def require_reusable(self, step: Value, *, same_columns: bool = False) -> None:
        """It must be able to transform rows that it was not fitted on, and leave its input be."""
        parts = estimators_in(step)
        require(parts and all(it.role for it in parts[:1]), "the step's class is not known")
        require(not self.calls.get("set_config"), "scikit-learn's global settings are changed")
        for seen in self.timeline.aliases(step):
            name = getattr(seen.outline.parent.get(seen.node), "name", "")
            require(not is_known_to(name, Behaviour.PER_FITTED_ROW), f"`{name}` needs all rows")
        for part in parts:
            does = _behaviours().get(part.name, Behaviour.UNKNOWN)
            require(not does & Behaviour.CANNOT_TRANSFORM, f"{part.name} cannot transform new rows")
            lenient = constant(part.parameter(None, "handle_unknown"), "error") != "error"
            strict = does & Behaviour.REFUSES_NEW_CATEGORIES and part.package == "sklearn"
            require(lenient or not strict, f"{part.name} would fail on a new category")
            require(
                constant(part.parameter(None, "copy")) is not False
                and not part.parameter(None, "prefit"),
                "the step has `copy` or `prefit` set",
            )
            by_count = isinstance(part.parameter(None, "sampling_strategy", "ratio"), Dict)
            require(not by_count, "the sampler's row counts are for all rows")
            capped = part.parameter(None, "max_features", "num_words")
            if does & Behaviour.LEARNS_WIDTH and not (capped or same_columns):
                require(not self._writes_width_out, "a network's width is written out")

    @cached_property
    def _writes_width_out(self) -> bool:
        for calls in self.calls.values():
            for call in calls:
                width = call.argument(None, *WIDTH_ARGUMENTS)
                given = walking.walk(width.settled().node) if width else ()
                numbers = [it.value for it in given if isinstance(it, ir.Constant)]
                if any(isinstance(it, int) and it >= _SMALLEST_VOCABULARY for it in numbers):
                    return True
        return False

    def require_free_range(self, step: Step, *names: str) -> None:
        """Rows that a step did not learn from may fall outside the range that it gives others."""
        if any(is_known_to(name, Behaviour.BOUNDS) for name in names):
            needy = self._needing_range.get(step.serial)
            require(needy is None, f"`{needy}` may need the range that all rows have now")

    @cached_property
    def _needing_range(self) -> dict[int, str]:
        """By a step's serial number, something that takes its result and needs a range."""
        found: dict[int, str] = {}
        for name, operands in self._range_users():
            for operand in operands:
                for mark in operand.table.all_marks() if operand.table else ():
                    if isinstance(mark, Use):
                        found.setdefault(mark.step.serial, name)
        return found

    def _range_users(self) -> Iterator[tuple[str, list[Observation]]]:
        for name, calls in self.calls.items():
            for call in calls:
                operands = [*filter(None, [call.receiver]), *call.arguments]
                if call.does(Behaviour.CASTS):
                    kind = call.argument(0, "dtype")
                    of_truths = call.receiver and isinstance(call.receiver.node, ir.Compare)
                    if not (of_truths or (kind and "float" in kind.value.text())):
                        yield name, operands
                elif call.does(Behaviour.NEEDS_RANGE) or call.argument(None, "dtype"):
                    yield name, operands
                elif any(it.table for it in operands):
                    parts = [part for it in operands for part in parts_of(it.value)]
                    for part in parts:
                        named = isinstance(part, Estimator | Library) and part.name
                        if named and is_known_to(named, Behaviour.NEEDS_RANGE):
                            yield named, operands
        for node in self.timeline.times:
            if type(node) is ir.Binary and node.operator == "**":
                whole = isinstance(node.right, ir.Constant) and isinstance(node.right.value, int)
                yield "**", [] if whole else self.timeline.runs(node.left)

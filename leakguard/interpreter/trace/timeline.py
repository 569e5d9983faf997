"""A run's recording, indexed: what each expression came to, and when each object changed."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import Scope, Value
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.trace.outline import Outline
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Rows, Step, Use
from leakguard.syntax import ir, walking


class Observation(NamedTuple):
    """One evaluation of an expression, or one assignment to a target."""

    timeline: Timeline
    time: int
    node: ir.Expr
    value: Value
    table: Table | None  # the value's, at that time
    scope: Scope

    @property
    def outline(self) -> Outline:
        return self.timeline.outline(self.scope.module)

    @property
    def statement(self) -> ir.Statement:
        return self.outline.statement_of[self.node]

    @property
    def variable(self) -> str:
        return self.node.id if isinstance(self.node, ir.Name) else ""

    @property
    def has_rows(self) -> bool:
        return self.table is not None and self.table.grain is None and not self.table.row_scope

    def of(self, node: ir.Expr | None) -> Observation | None:
        """What another expression last came to, such as one of this one's operands."""
        times = self.timeline.times.get(node, ()) if node else ()
        before = bisect_right(times, self.time)
        return self.timeline[times[before - 1]] if before else None

    def next(self, node: ir.Expr | None) -> Observation | None:
        times = self.timeline.times.get(node, ()) if node else ()
        after = bisect_left(times, self.time)
        return self.timeline[times[after]] if after < len(times) else None

    @property
    def receiver(self) -> Observation | None:
        """What stands before the dot or the square brackets."""
        node = self.node.function if isinstance(self.node, ir.CallExpr) else self.node
        return self.of(node.value) if isinstance(node, ir.Attribute | ir.Subscript) else None

    def argument(self, position: int | None, *names: str) -> Observation | None:
        call = self.node
        return (
            self.of(walking.argument(call, position, *names)) if type(call) is ir.CallExpr else None
        )

    @property
    def arguments(self) -> list[Observation]:
        nodes = walking.children(self.node)[1:] if isinstance(self.node, ir.CallExpr) else []
        return [found for node in nodes if (found := self.of(node))]

    @property
    def unpacks(self) -> bool:
        """Whether it is a call with `*` or `**`, whose arguments cannot be told apart."""
        return isinstance(self.node, ir.CallExpr) and walking.unpacks(self.node)

    @property
    def positional(self) -> list[Observation]:
        return self.arguments[: len(getattr(self.node, "args", ()))]

    @property
    def dotted(self) -> str:
        """The full name of the library function or class that is called, if one is."""
        if not isinstance(self.node, ir.CallExpr):
            return ""
        function = self.node.function
        found = self.receiver if isinstance(function, ir.Attribute) else self.of(function)
        if not (found and isinstance(found.value, Library)):
            return ""
        return found.value.dotted + (f".{function.name}" if type(function) is ir.Attribute else "")

    @property
    def name(self) -> str:
        """The last name of an attribute, a method or a library's function."""
        node = self.node.function if isinstance(self.node, ir.CallExpr) else self.node
        return node.name if isinstance(node, ir.Attribute) else self.dotted.rpartition(".")[2]

    @property
    def subject(self) -> Observation | None:
        """A method's receiver, or a library function's first argument."""
        return self.argument(0, "data", "X") if self.dotted else self.receiver

    def does(self, behaviour: Behaviour) -> bool:
        return self.timeline.does(self.name, behaviour)

    def carries(self, step: Step) -> bool:
        """Whether the value depends on what the step learned."""
        if self.table is None:
            return step.serial in _serials(self.value.all_marks())
        if self.table not in (known := self.timeline.steps_behind):
            known[self.table] = _serials(self.table.all_marks())
        return step.serial in known[self.table]

    def definition(self) -> Observation | None:
        """The expression that a variable was assigned, if only one assignment can reach here."""
        binding = self.outline.binding(self.variable, self.statement) if self.variable else None
        if not isinstance(binding, ir.Assign):
            return None
        pairs = [(target, binding.value) for target in binding.targets]
        for target, value in pairs:
            if isinstance(target, ir.Name) and target.id == self.variable:
                return self.of(value)
            if isinstance(target, ir.Sequence) and isinstance(value, ir.Sequence):
                pairs += zip(target.items, value.items, strict=False)
        return None

    def settled(self) -> Observation:
        """The expression behind any number of plain assignments."""
        definition = self.definition()
        return definition.settled() if definition else self


def _serials(marks: Marks) -> set[int]:
    return {mark.step.serial for mark in marks if isinstance(mark, Use)}


def identity(value: Value) -> int:
    """The same for all aliases of one object."""
    if isinstance(value, Unknown):
        return id(value.state)
    return id(getattr(value, "store", value))


class Timeline:
    def __init__(self, recording: Evaluations, behaviours: Mapping[str, Behaviour]) -> None:
        self._entries = recording.entries
        self._behaviours = behaviours
        self._outlines: dict[ir.Module, Outline] = {}
        self._skips: dict[Outline, list[tuple[int, str]]] = {}
        self.writes = recording.writes
        self.times: dict[ir.Expr, list[int]] = defaultdict(list)
        self.calls: list[int] = []
        self.steps_behind: dict[Table, set[int]] = {}  # by serial number, filled on demand
        # When each table, count or estimator first appeared, and its place if that was in a tuple.
        self.origins: dict[int, tuple[int, int | None]] = {}
        self._uses: dict[tuple[Scope, str], list[int]] = defaultdict(list)
        self._changes: dict[int, list[int]] = defaultdict(list)
        for time, (node, value, table, scope) in enumerate(self._entries):
            self.times[node].append(time)
            if table is not None or type(value) in (Number, Estimator):
                self.origins.setdefault(identity(value), (time, None))
            if type(node) is ir.Name:
                self._uses[scope, node.id].append(time)
                if time in self.writes and self._is_updated_in_place(node, value):
                    self._changes[identity(value)].append(time)
            elif type(node) is ir.CallExpr:
                self._add_call(time, node, value)
            elif time in self.writes:
                self._add_change(time, self[time].receiver)

    def _is_updated_in_place(self, target: ir.Name, value: Value) -> bool:
        """Only the target of `x += ...` is read before it is written."""
        before = self.times[target][-2:-1]
        read = bool(before) and before[0] not in self.writes
        return read and identity(self._entries[before[0]][1]) == identity(value)

    def _add_call(self, time: int, node: ir.CallExpr, value: Value) -> None:
        self.calls.append(time)
        if type(value) is Seq and value.fixed:
            for place, item in enumerate(value.items):
                self.origins.setdefault(identity(item), (time, place))
        function = node.function
        name = function.name if isinstance(function, ir.Attribute) else getattr(function, "id", "")
        in_place = walking.argument(node, None, "inplace")
        if in_place and getattr(in_place, "value", None) is not False:
            self._add_change(time, self[time].receiver)
        elif self.does(name, Behaviour.IN_PLACE | Behaviour.FITS):
            call = self[time]
            owned = call.receiver and (call.receiver.table or hasattr(call.receiver.value, "store"))
            frame = call.receiver and call.receiver.table and not call.receiver.table.array
            copies = call.does(Behaviour.STACKS) and (frame or call.dotted)  # unlike a list's
            if (owned or call.does(Behaviour.IN_PLACE)) and not copies:
                self._add_change(time, call.receiver if owned else call.argument(0))

    def _add_change(self, time: int, changed: Observation | None) -> None:
        """A change to `df.loc` or `df["a"]` is one to `df`."""
        while changed:
            self._changes[identity(changed.value)].append(time)
            changed = None if isinstance(changed.node, ir.CallExpr) else changed.receiver

    def __getitem__(self, time: int) -> Observation:
        return Observation(self, time, *self._entries[time])

    def outline(self, module: ir.Module) -> Outline:
        if module not in self._outlines:
            self._outlines[module] = Outline(module)
        return self._outlines[module]

    def does(self, name: str, behaviour: Behaviour) -> bool:
        return name in self._behaviours and bool(self._behaviours[name] & behaviour)

    def runs(self, node: ir.Expr | None) -> list[Observation]:
        return [self[time] for time in (self.times.get(node, ()) if node else ())]

    def calls_in(self, statement: ir.Statement) -> Iterator[Observation]:
        """The first run of each of its calls."""
        for node in walking.nodes_in(statement):
            if isinstance(node, ir.CallExpr) and node in self.times:
                yield self[self.times[node][0]]

    def changes(self, value: Value) -> list[int]:
        """When it was assigned into, changed in place or fitted, under any name."""
        return self._changes.get(identity(value), [])

    def changed(self, value: Value, start: int, end: int) -> list[Observation]:
        times = self.changes(value)
        return [self[it] for it in times[bisect_left(times, start) : bisect_left(times, end)]]

    def aliases(self, value: Value) -> list[Observation]:
        """Every read of, and assignment to, a variable that held this object."""
        return [self[time] for time in self._sightings.get(identity(value), ())]

    @cached_property
    def _sightings(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for times in self._uses.values():
            for time in times:
                found[identity(self._entries[time][1])].append(time)
        return found

    def table_at(self, seen: Observation, time: int) -> Table | None:
        """What an object's table was at another time, by what its next change started from."""
        times = self.changes(seen.value)
        coming = bisect_left(times, time)
        if bisect_left(times, seen.time) == coming:
            return seen.table
        if coming == len(times):
            return seen.value.known_table()
        change = self[times[coming]]
        frame = change.of(walking.root(change.node))
        return frame.table if frame and identity(frame.value) == identity(seen.value) else None

    @cached_property
    def tables_by_rows(self) -> dict[Rows, list[Observation]]:
        """The first sighting of each table."""
        found: dict[Rows, list[Observation]] = defaultdict(list)
        for time, place in self.origins.values():
            seen = self[time]
            if place is not None:
                part = seen.value.parts()[place]
                seen = seen._replace(value=part, table=part.known_table())
            if seen.table and seen.has_rows:
                found[seen.table.rows].append(seen)
        return found

    def skipped_change(
        self, outline: Outline, first: ir.Statement, then: ir.Statement
    ) -> str | None:
        """A variable for rows that is assigned in a branch which the run passed over."""
        skipped, owner = self._skipped(outline), outline.owner[first]
        start = bisect_left(skipped, (outline.position[first], ""))
        between = skipped[start : bisect_left(skipped, (outline.position[then], ""))]
        return next(
            (name for at, name in between if outline.owner[outline.statements[at]] is owner), None
        )

    def _skipped(self, outline: Outline) -> list[tuple[int, str]]:
        if outline not in self._skips:
            tables = {name for (_, name), times in self._uses.items() if self[times[-1]].has_rows}
            self._skips[outline] = [
                (position, name.id)
                for position, statement in enumerate(outline.statements)
                if outline.holder[statement]
                for name in walking.targets(statement)
                if name not in self.times
                and name.id in tables
                and not isinstance(statement, ir.Delete)
            ]
        return self._skips[outline]

    def variables(self, scope: Scope) -> list[str]:
        return [name for home, name in self._uses if home is scope]

    def uses(self, scope: Scope, name: str) -> list[int]:
        return self._uses.get((scope, name), [])


class Moment(NamedTuple):
    """The start of one run of a statement, where a repair may want to put code."""

    timeline: Timeline
    time: int
    statement: ir.Statement
    scope: Scope

    @staticmethod
    def before(seen: Observation, statement: ir.Statement | None = None) -> Moment:
        """The start of `seen`'s statement, or of the last run of an earlier or enclosing one."""
        statement = statement or seen.statement
        for inner in seen.outline.within(statement):
            first = walking.expressions(inner)[:1]
            nodes = [
                it for node in first for it in walking.walk(node) if type(it) is not ir.Constant
            ]
            if times := [found.time for node in nodes if (found := seen.of(node))]:
                return Moment(seen.timeline, min(times), statement, seen.scope)
        return Moment(seen.timeline, seen.time, statement, seen.scope)

    @staticmethod
    def before_call_of(seen: Observation) -> Moment | None:
        """The start of the module's own statement that called the function `seen` is in."""
        timeline, outline = seen.timeline, seen.outline
        function = outline.owner[seen.statement]
        for place in range(bisect_right(timeline.calls, seen.time), len(timeline.calls)):
            call = timeline[timeline.calls[place]]
            if call.scope is seen.scope.top and isinstance(call.node, ir.CallExpr):
                callee = call.of(call.node.function)
                called = callee.value if callee else None
                direct = isinstance(called, Function) and called.node is function
                return Moment.before(call) if direct else None
        return None

    def variable(self, name: str) -> Observation | None:
        """A sighting of the object that the variable surely holds now."""
        timeline = self.timeline
        outline, times = timeline.outline(self.scope.module), timeline.uses(self.scope, name)
        now = bisect_left(times, self.time)
        if now < len(times) and times[now] not in timeline.writes:
            ahead = timeline[times[now]]
            statement = outline.statement_of.get(ahead.node)
            inside = statement and self.statement in outline.around(statement)
            if statement and inside and not outline.rebindings(name, self.statement, statement):
                return ahead
        for place in reversed(range(now)):
            seen = timeline[times[place]]
            statement = outline.statement_of.get(seen.node)
            if statement and outline.dominates(statement, self.statement):
                own = [statement] if seen.time in timeline.writes else []
                return seen if outline.rebindings(name, statement, self.statement) == own else None
        return None

    def still_holds(self, seen: Observation) -> bool:
        """Whether a variable has here the very value that it had, or will have, when `seen`."""
        outline = seen.outline
        if outline.owner[seen.statement] is not outline.owner.get(self.statement, outline):
            return False
        first, then = sorted((seen.statement, self.statement), key=outline.position.__getitem__)
        start, end = sorted((seen.time, self.time))
        return not (
            outline.rebindings(seen.variable, first, then)
            or self.timeline.changed(seen.value, start, end)
        )

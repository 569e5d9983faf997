"""The estimator steps that lead, one statement each, from some rows to what a split is given."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import predictions_in
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Class, Function
from leakguard.interpreter.trace.timeline import Moment, Observation, identity
from leakguard.libraries.sklearn.behaviours import CLASS_OF_FUNCTION
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Step
from leakguard.model.roles import MODELS
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, estimators_in, is_known_to, place_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking

_NOUNS = ("scaler", "imputer", "vectorizer", "encoder", "discretizer", "transformer", "sampler")


def name_for(class_name: str) -> str:
    """A name for a variable, or a step of a Pipeline, that holds an object of this class."""
    name = class_name.lower()
    if name.startswith(("select", "rfe")):
        return "selector"
    return next((noun for noun in _NOUNS if name.endswith(noun)), name)


def fitted_object(call: Observation) -> Observation:
    """The `it` of `it.transform(...)` or `it.fit(...).transform(...)`."""
    owner = known(call.receiver, "the step is not in sight")
    return (
        fitted_object(owner)
        if isinstance(owner.node, ir.CallExpr) and owner.name == "fit"
        else owner
    )


class Link(NamedTuple):
    """`result = step.fit_transform(source)`, in any of its spellings."""

    call: Observation  # that gives the result
    fit: Observation
    source: Observation
    statement: ir.Statement | None  # None if it is written in the argument of the next
    variable: str = ""  # that takes the result
    columns: Observation | None = None  # if only these columns of `source` are changed, in place
    conversion: str = ""  # a method that is called on the result

    @property
    def resamples(self) -> bool:
        return self.fit.does(Behaviour.RESAMPLES)

    @property
    def labels(self) -> Observation | None:
        return self.fit.argument(1, "y")

    @property
    def owner(self) -> Observation | None:
        return None if self.fit.dotted else fitted_object(self.fit)

    @property
    def class_name(self) -> str:
        if self.owner is None:
            return CLASS_OF_FUNCTION[self.fit.dotted].rpartition(".")[2]
        return estimators_in(self.owner.value)[0].name


def chain_to(program: Program, seen: Observation, fit: ir.Expr | None) -> list[Link]:
    """From the step that `fit` fits. Anything but an estimator on the way is an obstacle."""
    links: list[Link] = []
    while not (links and links[0].fit.node is fit):
        links.insert(0, _link(program, seen))
        seen = links[0].source
    return links


def _link(program: Program, seen: Observation) -> Link:
    if not seen.variable:
        return _applied(program, seen, None)
    outline, name = seen.outline, seen.variable
    binding = outline.binding(name, seen.statement)
    made = Moment.before(seen, binding).time if binding else 0
    if changes := program.timeline.changed(seen.value, made, seen.time):
        return _in_place(program, seen, changes[-1])
    if not (isinstance(binding, ir.Assign) and len(binding.targets) == 1):
        raise Unsafe(f"`{name}` does not come from the step on every path")
    value = known(seen.of(binding.value), "the step is not in sight")
    match binding.targets[0]:
        case ir.Name():
            return _applied(program, value, binding)._replace(variable=name)
        case ir.Sequence(items=[ir.Name(id=first), ir.Name()]) if value.does(Behaviour.RESAMPLES):
            require(first == name and len(value.arguments) == 2, "the resampling is not plain")
            return Link(value, value, value.arguments[0], binding, name)
    raise Unsafe(f"`{name}` comes from something other than an estimator")


def _applied(program: Program, call: Observation, statement: ir.Statement | None) -> Link:
    conversion = ""
    if call.name in ("toarray", "todense") and call.receiver:
        conversion, call = f".{call.name}()", call.receiver
    source = call.argument(0, "X")
    if source and call.dotted in CLASS_OF_FUNCTION and len(call.arguments) == 1:
        return Link(call, call, source, statement, conversion=conversion)
    owner = call.receiver
    transforms = (
        call.name in ("transform", "fit_transform") and owner and estimators_in(owner.value)
    )
    if not (transforms and owner and source):
        raise Unsafe("something other than an estimator stands between the step and the split")
    fits = (
        [call]
        if call.name == "fit_transform"
        else program.timeline.changed(owner.value, 0, call.time)
    )
    require(fits and fits[-1].does(Behaviour.FITS), "the step's fit is not in sight")
    fit = fits[-1]
    plain = len(fit.arguments) == 1 + bool(fit.argument(1, "y")) and not fit.unpacks
    require(plain and fit.scope is call.scope, "the step's fit is not plain")
    return Link(call, fit, source, statement, conversion=conversion)


def _in_place(program: Program, seen: Observation, change: Observation) -> Link:
    """`X[columns] = step.fit_transform(X[columns])`."""
    statement, frame = change.statement, change.receiver
    own = frame and frame.variable == seen.variable and isinstance(change.node, ir.Subscript)
    if not (own and isinstance(statement, ir.Assign) and statement.targets == (change.node,)):
        raise Unsafe(f"`{seen.variable}` is changed between the step and the split")
    surely = seen.outline.dominates(statement, seen.statement)
    require(surely, "the step runs in a branch or a loop")
    value = known(change.of(statement.value), "the step is not in sight")
    link = _applied(program, value, statement)
    source, key = link.source.receiver, change.of(walking.children(change.node)[-1])
    if not (source and key and same_expression(link.source.node, change.node)):
        raise Unsafe("the step's result goes into other columns than it read")
    require(
        is_known_to(link.class_name, Behaviour.KEEPS_COLUMNS), "the step may change its columns"
    )
    require(not link.conversion and key.table is None, "the columns are not named plainly")
    return link._replace(source=source, variable=seen.variable, columns=key)


def same_expression(one: ir.Expr, other: ir.Expr) -> bool:
    def spelled(node: ir.Expr) -> list[object]:
        fields = ("id", "name", "operator")
        return [
            it.value
            if isinstance(it, ir.Constant)
            else [type(it), *(getattr(it, f, "") for f in fields)]
            for it in walking.walk(node)
        ]

    return spelled(one) == spelled(other)


def require_refittable(
    program: Program, link: Link, steps: Iterable[Step], split: Observation
) -> None:
    """The link's fit and its transform are of the same rows, and can be of fewer at the split."""
    same_columns = not link.columns or is_stable(link.columns, Moment.before(split))
    require(same_columns, "the columns change on the way")
    fitted = known(link.fit.argument(0, "X"), "the step's fit is not plain")
    applied = known(link.call.argument(0, "X"), "the step is not plain")
    if link.fit.node is not link.call.node:
        obstacle = "the step is fitted on one table and applied to another"
        require(same_expression(fitted.node, applied.node), obstacle)
        if link.fit.statement is not link.call.statement:
            require(link.fit.outline.dominates(link.fit.statement, link.call.statement), obstacle)
            require(is_stable(fitted, Moment.before(link.call)), obstacle)
    names = [link.fit.name]
    if link.owner:
        program.require_reusable(link.owner.value)
        parts = estimators_in(link.owner.value)
        require(parts[0].role not in MODELS or link.fit is link.call, "the step is a model")
        names = [it.name for it in parts]
    else:
        require(
            not (link.call.table and link.call.table.name), "a single column would need reshaping"
        )
    for step in steps:
        if place_of(step.site).call is link.fit.node:
            program.require_free_range(step, *names)
    written_out = isinstance(link.source.settled().node, ir.Sequence)
    lazy = any(is_known_to(name, Behaviour.TAKES_ITERATORS) for name in names)
    sized = written_out or not lazy or program.layout(link.source).container
    require(sized, "the step's input may be an iterator, which cannot be split")


def is_stable(seen: Observation, moment: Moment) -> bool:
    """Whether every variable in an expression is the same at a later moment."""
    parts = [seen.of(it) for it in walking.walk(seen.node) if isinstance(it, ir.Name)]
    return all(it and (isinstance(it.value, Library) or moment.still_holds(it)) for it in parts)


def only_displays(program: Program, reader: ir.Name, seen: Observation) -> bool:
    """Whether a read ends in printing and drawing, or just takes the columns' names."""
    outline, statement = seen.outline, seen.outline.statement_of[reader]
    if getattr(outline.parent.get(reader), "name", "") == "columns":
        return True
    pending, done = [statement], set()
    while pending:
        if (statement := pending.pop()) in done:
            continue
        done.add(statement)
        if not _is_free_of_effects(program, statement):
            return False
        for name in walking.targets(statement):
            pending += [
                outline.statement_of[it] for it in program.readers(name.id, seen, statement)
            ]
        pending += outline.within(statement)[1:]
    return True


def _is_free_of_effects(program: Program, statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Assign):
        if not all(isinstance(it, ir.Name) for it in statement.targets):
            return False
    elif not isinstance(statement, ir.Evaluate | ir.For):
        return False
    for node in walking.nodes_in(statement):
        runs = program.timeline.runs(node)[:1]
        if not runs:
            if isinstance(node, ir.CallExpr):
                return False
        elif (
            isinstance(runs[0].value, Estimator | Function | Class)
            or predictions_in(runs[0].value.all_marks())
            or (isinstance(node, ir.CallExpr) and not _is_harmless(runs[0]))
        ):
            return False
    return True


def _is_harmless(call: Observation) -> bool:
    draws = isinstance(call.value, Library)  # what a silent package returns
    pure = Behaviour.DISPLAYS | Behaviour.SUMMARISES | Behaviour.COUNTS | Behaviour.COUNTS_ROWS
    pure |= Behaviour.KEEPS_ROWS | Behaviour.KEEPS_VALUES
    changes = call.does(Behaviour.IN_PLACE) or call.argument(None, "inplace")
    return draws or (call.does(pure) and not changes)


class Detour:
    """Takes steps out of the way of some readers, who get the unprepared rows instead.

    The old statements go if nothing else reads what they make; otherwise they stay for the others.
    """

    def __init__(self, program: Program, patch: Patch) -> None:
        self._program, self._patch = program, patch
        self._links: dict[ir.Expr, Link] = {}
        self._redirected: set[ir.Expr] = set()
        self._raw: dict[ir.Expr, str] = {}
        self._removed: set[ir.Statement] = set()

    def add(self, links: Iterable[Link], *readers: ir.Expr) -> None:
        self._links.update((link.call.node, link) for link in links)
        self._redirected.update(node for reader in readers for node in walking.walk(reader))

    def _own_statements(self) -> dict[ir.Statement, Link]:
        own = {
            link.fit.statement: link
            for link in self._links.values()
            if link.fit.node is not link.call.node and link.fit.statement is not link.call.statement
        }
        return own | {link.statement: link for link in self._links.values() if link.statement}

    def other_readers(self) -> list[tuple[ir.Name, Observation]]:
        """What else reads the steps' results."""
        found = []
        for link in self._links.values():
            if link.statement:
                names = [it.id for it in walking.targets(link.statement)] or [link.variable]
                found += self._outside(names, link.call, link.statement)
            if link.columns:
                aliases = self._program.timeline.aliases(link.source.value)
                homes = {(it.scope, it.variable) for it in aliases}
                require(
                    len(homes) == 1, f"`{link.variable}` is changed in place, and has a second name"
                )
        return found

    def object_users(self) -> list[tuple[ir.Name, Observation]]:
        """What else uses the fitted objects."""
        found = []
        for link in self._links.values():
            statement, owner = link.fit.statement, link.owner
            names = {owner.variable} if owner and owner.variable else set()
            if statement is not link.call.statement:
                names.update(it.id for it in walking.targets(statement))
            found += self._outside(sorted(names), link.fit, statement)
        return found

    def _outside(
        self, names: list[str], seen: Observation, writer: ir.Statement
    ) -> list[tuple[ir.Name, Observation]]:
        own, statement_of = self._own_statements(), seen.outline.statement_of
        return [
            (reader, seen)
            for name in names
            for reader in self._program.readers(name, seen, writer)
            if reader not in self._redirected and statement_of[reader] not in own
        ]

    def remove_old_statements(self, *, comments_move: bool) -> None:
        patch = self._patch
        for statement, link in self._own_statements().items():
            bound = [it.id for it in walking.targets(statement)]
            if statement is link.statement:
                patch.changed_variables.update(bound or [link.variable])
                self._removed.add(statement)
                patch.remove(statement, with_comments=comments_move)
                continue
            whole = getattr(statement, "value", None) is link.fit.node
            require(whole and link.owner, "the fit's statement does something else too")
            assert link.owner
            if bound and bound != [link.owner.variable]:
                patch.replace(link.fit.node, patch.code(link.owner.node))
            else:
                self._removed.add(statement)
                patch.remove(statement)

    def unprepared(self, link: Link, seen: Observation, reader: Observation) -> str:
        """Code that gives `reader` what `seen`, an input of `link`, was."""
        if seen.statement is reader.statement:
            return self._patch.code(seen.node)
        moment, outline, timeline = Moment.before(reader), seen.outline, self._program.timeline
        rebound = outline.rebindings(seen.variable, seen.statement, reader.statement)
        changes = [it.statement for it in timeline.changed(seen.value, seen.time, moment.time)]
        if seen.variable and self._removed.issuperset([*rebound, *changes]):
            return seen.variable
        if seen.node not in self._raw:
            wish = seen.variable or link.variable or "rows"
            name = self._raw[seen.node] = self._patch.fresh(f"{wish}_raw")
            require(
                not changes or link.columns,
                f"`{seen.variable}` is changed between the step and the split",
            )
            copy = ".copy()" if changes else ""
            self._patch.insert_before(
                seen.statement, f"{name} = {self._patch.code(seen.node)}{copy}"
            )
        return self._raw[seen.node]

    def step_object(self, link: Link, reader: Observation) -> str:
        """Code for the link's estimator, where `reader` stands."""
        patch, owner = self._patch, link.owner
        if owner is None:
            return f"{patch.imported(CLASS_OF_FUNCTION[link.fit.dotted], reader.statement)}()"
        named = link.call.receiver if link.call.receiver and link.call.receiver.variable else owner
        base = known(named.of(walking.root(named.node)), "the step is not in sight")
        if isinstance(named.node, ir.CallExpr):
            require(
                is_stable(named, Moment.before(reader)), "the step's settings change on the way"
            )
        else:
            rebound = base.outline.rebindings(base.variable, named.statement, reader.statement)
            require(base.variable and not rebound, "the step's object is replaced on the way")
        refits = self._program.timeline.changed(owner.value, link.call.time + 1, reader.time)
        own = {it.fit.node for it in self._links.values()}
        require(
            all(it.node in own or it.does(Behaviour.FITS) for it in refits),
            "the step's settings change on the way",
        )
        shared = [
            it
            for it in self._links.values()
            if it.owner and identity(it.owner.value) == identity(owner.value)
        ]
        require(len({it.fit.node for it in shared}) == 1, "one object is fitted twice")
        return patch.operand(named.node)


def sampler_among(links: Iterable[Link]) -> Link | None:
    samplers = [it for it in links if it.resamples]
    require(len(samplers) < 2, "the rows are resampled twice")
    return next(iter(samplers), None)


def has_labels(link: Link, sampler: Link | None, given: Observation | None) -> bool:
    """Whether the labels that a split is `given` are those that a link was fitted with."""
    own = link.labels
    if own is None or given is None:
        return own is None
    if sampler and link.call.time <= sampler.call.time:
        made_there = given.variable and given.outline.binding(given.variable, given.statement)
        if made_there is not sampler.statement or sampler.labels is None:
            return False
        given = sampler.labels
    same = same_expression(own.node, given.node)
    return own.node is given.node or (same and is_stable(own, Moment.before(given)))

"""Put steps into a Pipeline with the model that a cross-validation or a search is given.

Every use of a search must be one that is known to work with a Pipeline inside, or can be made to.
"""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.python.objects import Function, Instance
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.libraries.sklearn.behaviours import SAME_WITH_PIPELINE, TAKING_ROWS
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Kind, Step
from leakguard.model.roles import Role
from leakguard.repairs.chains import (
    Detour,
    Link,
    chain_to,
    has_labels,
    is_stable,
    name_for,
    require_refittable,
    sampler_among,
)
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, estimators_in, parts_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking

_MODEL = "model"  # the name of the last step


class Folding:
    def __init__(
        self,
        program: Program,
        patch: Patch,
        detour: Detour,
        call: Observation,
        fit: Observation,
        steps: Sequence[Step],
    ) -> None:
        self._program, self._patch, self._detour, self._steps = program, patch, detour, steps
        self._search: Observation | None = None
        self._redirections: list[tuple[Link, Observation, Observation]] = []
        if call.does(Behaviour.CROSS_VALIDATES):
            holder, given = (
                call,
                [call.argument(n, name) for n, name in enumerate(("estimator", "X", "y"))],
            )
            if call.scope is not fit.scope:
                call, given = self._caller(call, given, fit)
            self._at = call
        else:
            holder = self._at = self._search = self._constructor(call)
            given = [holder.argument(0, "estimator"), call.argument(0, "X"), call.argument(1, "y")]
            require(
                call.scope is holder.scope is fit.scope,
                "the step and the search are in different functions",
            )
            extra = len(call.arguments) - sum(
                map(bool, [*given[1:], call.argument(None, "groups")])
            )
            require(not extra, "the search's fit has more arguments")
        self._model = known(given[0], "the model is not in sight")
        features = known(given[1], "the rows are not in sight")
        self.links = chain_to(program, features, fit.node)
        self._require_plain(holder)
        self._feed(self.links, features, given[2])
        if self._search:
            self._follow(call, call.node, best=False)
            for name in (
                walking.targets(holder.statement) if holder.statement is not call.statement else ()
            ):
                self._follow_variable(holder, name.id, holder.statement, best=False, fit=call.node)

    def _caller(
        self, call: Observation, given: list[Observation | None], fit: Observation
    ) -> tuple[Observation, list[Observation | None]]:
        """A function that does nothing with its model and rows but to cross-validate them."""
        obstacle = "the step and the folds are in different functions"
        function = call.outline.owner[call.statement]
        require(call.outline is fit.outline and isinstance(function, ir.FunctionDef), obstacle)
        assert isinstance(function, ir.FunctionDef)
        names = [it.name for it in function.parameters]
        inside = {node for it in call.outline.within(function) for node in walking.nodes_in(it)}
        for each in filter(None, given):
            plain = (
                each.variable in names
                and call.outline.binding(each.variable, call.statement) is function
            )
            require(
                plain and len(inside.intersection(call.outline.mentions[each.variable])) == 1,
                obstacle,
            )
        callers = [
            it
            for it in self._program.calls[""]
            if isinstance(it.node, ir.CallExpr)
            and (callee := it.of(it.node.function))
            and isinstance(callee.value, Function)
            and callee.value.node is function
            and any(argument.carries(step) for argument in it.arguments for step in self._steps)
        ]
        require(len({it.node for it in callers}) == 1 and callers[0].scope is fit.scope, obstacle)
        caller = callers[0]
        return caller, [
            it and caller.argument(names.index(it.variable), it.variable) for it in given
        ]

    def _constructor(self, call: Observation) -> Observation:
        search = call.receiver.settled() if call.name == "fit" and call.receiver else None
        made = estimators_in(search.value)[:1] if search and search.dotted else []
        if not (search and made and made[0].role is Role.SEARCH):
            raise Unsafe("the folds are cut by something that takes no Pipeline")
        return search

    def _require_plain(self, holder: Observation) -> None:
        require(not holder.unpacks, "the call's arguments are not in sight")
        require(
            not holder.argument(None, "params", "fit_params", "return_estimator"),
            "the call hands more to the model, or gives it back",
        )
        scoring = holder.argument(None, "scoring")
        for part in parts_of(scoring.value) if scoring else ():
            wrapped = scoring and scoring.settled().name == "make_scorer"
            require(
                wrapped or not isinstance(part, Function), "a scoring function is handed the model"
            )
        for link in self.links:
            self._require_step(link)
        resamples = any(it.resamples for it in self.links)
        predicts = holder.name == "cross_val_predict"
        require(not (resamples and predicts), "the predictions are matched with resampled labels")
        *earlier, last = (link.columns for link in self.links)
        require(not any(earlier), "the columns would lose their names on the way")
        by_name = any(it.role is Role.UNION for it in estimators_in(self._model.value))
        require(not (last and by_name), "the model takes columns by name")

    def _require_step(self, link: Link) -> None:
        """It must work as a step of a Pipeline, which copies it for each fold."""
        require_refittable(self._program, link, self._steps, self._at)
        require(not link.conversion, "a Pipeline would not convert the step's result")
        if link.owner is None:
            return
        step, *inner = estimators_in(link.owner.value)
        nested = link.resamples and inner and step.role is Role.PIPELINE
        require(not nested, "a pipeline of samplers cannot be a step")
        foreign = step.package in ("", "keras")
        require(not foreign, "the step may not be one that scikit-learn can copy")
        own = (it for it in parts_of(step) if isinstance(it, Instance))
        require(all(it.cls.foreign for it in own), "a class of the project cannot be cloned")
        in_sample = self._steps[0].kind is Kind.TARGET_ENCODING and step.package != "sklearn"
        require(not in_sample, "the encoder would see each row's own label")

    def _feed(self, links: list[Link], features: Observation, labels: Observation | None) -> None:
        """Give a fit, or a cross-validation, the rows and labels as they were before `links`."""
        sampler = sampler_among(links)
        split_too = all(has_labels(it, sampler, labels) for it in links)
        require(split_too, "the step's labels are not split with its rows")
        self._redirect(links, links[0], links[0].source, features)
        if sampler and sampler.labels and labels:
            self._redirect(links, sampler, sampler.labels, labels)

    def _redirect(
        self, links: list[Link], link: Link, source: Observation, reader: Observation
    ) -> None:
        self._detour.add(links, reader.node)
        self._redirections.append((link, source, reader))

    def _follow_variable(
        self,
        seen: Observation,
        name: str,
        writer: ir.Statement,
        *,
        best: bool,
        fit: ir.Expr | None = None,
    ) -> None:
        self._patch.changed_variables.add(name)
        for reader in self._program.readers(name, seen, writer):
            called = seen.outline.parent.get(seen.outline.parent.get(reader, reader))
            if fit is None or called is not fit:
                self._follow(seen, reader, best=best)

    def _follow(self, seen: Observation, node: ir.Expr, *, best: bool) -> None:
        """`node` is the search, or with `best` its best model, which becomes a Pipeline."""
        outline = seen.outline
        parent, statement = outline.parent.get(node), outline.statement_of[node]
        match parent, statement:
            case None, ir.Assign(targets=[ir.Name(id=name)]):
                self._follow_variable(seen, name, statement, best=best)
            case ir.Attribute(name=name), _ if name in TAKING_ROWS:
                call = self._program.timeline.runs(outline.parent.get(parent))
                require(
                    call and call[0].name == name and call[0].scope is seen.scope,
                    "the search is used out of sight",
                )
                self._give_unprepared_rows(call[0])
                if name == "fit":
                    self._follow(seen, call[0].node, best=best)
            case ir.Attribute(name="best_estimator_"), _ if not best:
                self._follow(seen, parent, best=True)
            case ir.Attribute(name="best_params_"), _ if not best:
                self._follow_parameters(seen, parent)
            case ir.Attribute(name="cv_results_"), _ if not best:
                self._follow_results(seen, parent)
            case ir.Attribute(name=name), _ if best and name.endswith("_"):
                require(not self.links[-1].columns, "the model's columns would change places")
                self._patch.replace(node, f"{self._patch.operand(node)}[-1]")
            case ir.Attribute(name=name), _ if name in SAME_WITH_PIPELINE:
                pass
            case _:
                require(
                    self._is_shown(seen, node),
                    "the search is used in a way that a Pipeline may break",
                )

    def _is_shown(self, seen: Observation, node: ir.Expr) -> bool:
        """Whether the value is just printed as a whole."""
        parent = seen.outline.parent.get(node)
        if parent is None:
            return isinstance(seen.outline.statement_of[node], ir.Evaluate)
        if isinstance(parent, ir.CallExpr) and node is not parent.function:
            name = getattr(parent.function, "id", None) or getattr(parent.function, "name", "")
            text = getattr(getattr(parent.function, "value", None), "value", "")
            picks = isinstance(text, str) and any(it in text for it in ("[", "0."))
            return name in ("print", "display", "str", "info") or (name == "format" and not picks)
        if (
            isinstance(parent, ir.Binary)
            and parent.operator == "%"
            and isinstance(parent.left, ir.Constant)
        ):
            return "%(" not in str(parent.left.value)
        in_tuple = isinstance(parent, ir.Sequence) and self._is_shown(seen, parent)
        return in_tuple or isinstance(parent, ir.FormattedString)

    def _follow_parameters(self, seen: Observation, node: ir.Expr) -> None:
        outline = seen.outline
        match outline.parent.get(node), outline.statement_of[node]:
            case ir.Subscript(index=ir.Constant(value=str(key)) as index), statement:
                self._patch.replace(index, self._patch.literal(f"{_MODEL}__{key}", statement))
            case None, ir.Assign(targets=[ir.Name(id=name)]) as statement:
                for reader in self._program.readers(name, seen, statement):
                    self._follow_parameters(seen, reader)
            case _:
                require(self._is_shown(seen, node), "the best parameters would get other names")

    def _follow_results(self, seen: Observation, node: ir.Expr) -> None:
        outline, obstacle = seen.outline, "the search's results would get other names"
        parent, statement = outline.parent.get(node), outline.statement_of[node]
        key = parent.index if isinstance(parent, ir.Subscript) else None
        name = str(key.value) if isinstance(key, ir.Constant) else None
        if name == "params" and isinstance(statement, ir.For) and statement.source is parent:
            for target in walking.targets(statement):
                for reader in self._program.readers(target.id, seen, statement):
                    require(self._is_shown(seen, reader), obstacle)
        else:
            require((name and not name.startswith("param")) or self._is_shown(seen, node), obstacle)

    def _give_unprepared_rows(self, call: Observation) -> None:
        features = known(call.argument(0, "X"), "the search is used out of sight")
        fits = [link.fit.node for link in self.links if not link.resamples or call.name == "fit"]
        if not fits:
            return
        try:
            links = chain_to(self._program, features, fits[0])
        except Unsafe:
            links = []
        require(
            [it.fit.node for it in links] == fits,
            "the search is given rows that were prepared in another way",
        )
        if call.name == "fit":
            self._feed(links, features, call.argument(1, "y"))
        else:
            self._redirect(links, links[0], links[0].source, features)

    def write(self) -> None:
        patch, at = self._patch, self._at
        for link, source, reader in self._redirections:
            raw = self._detour.unprepared(link, source, reader)
            if raw != reader.variable:
                patch.replace(reader.node, raw)
        package = "imblearn" if any(it.resamples for it in self.links) else "sklearn"
        steps = [self._step(link) for link in self.links] + [patch.code(self._model.node)]
        if self._search is None:
            make = patch.imported(f"{package}.pipeline.make_pipeline", at.statement)
            patch.replace(self._model.node, f"{make}({', '.join(steps)})")
            return
        names: list[str] = []
        for link in self.links:
            name = name_for(link.class_name)
            names.append(f"{name}_{len(names) + 1}" if name in names else name)
        pairs = [
            f"({patch.literal(name, at.statement)}, {code})"
            for name, code in zip([*names, _MODEL], steps, strict=True)
        ]
        made = patch.imported(f"{package}.pipeline.Pipeline", at.statement)
        patch.replace(self._model.node, f"{made}([{', '.join(pairs)}])")
        self._prefix_grid(
            known(
                at.argument(1, "param_grid", "param_distributions", "search_spaces"),
                "the grid is not in sight",
            )
        )

    def _step(self, link: Link) -> str:
        patch, at = self._patch, self._at
        owner = link.owner
        if owner and at.time < link.fit.time:  # the search is set up before the step
            made = owner.settled()
            held = (
                owner.variable
                and (early := Moment.before(at).variable(owner.variable))
                and early.value is owner.value
            )
            require(
                held or (made.dotted and is_stable(made, Moment.before(at))),
                "the search is set up before the step",
            )
            step = owner.variable if held else patch.code(made.node)
        else:
            step = self._detour.step_object(link, at)
        if not link.columns:
            return step
        make = patch.imported("sklearn.compose.make_column_transformer", at.statement)
        rest = patch.literal("passthrough", at.statement)
        return f"{make}(({step}, {patch.code(link.columns.node)}), remainder={rest})"

    def _prefix_grid(self, given: Observation) -> None:
        patch, grid = self._patch, given.settled()
        own = grid is given or (
            given.definition() == grid
            and self._program.readers(given.variable, grid, grid.statement) == [given.node]
        )
        parts = walking.children(grid.node) if isinstance(grid.node, ir.Sequence) else [grid.node]
        renamed = [self._prefixed(it, grid.statement) for it in parts] if own else [None]
        if None not in renamed:
            for changes in filter(None, renamed):
                for node, code in changes.items():
                    patch.replace(node, code)
            return
        require(isinstance(given.value, Dict | Seq), "the grid is not in sight")
        prefix, code = patch.literal(f"{_MODEL}__", given.statement), patch.operand(given.node)
        single = isinstance(given.value, Dict)
        one = (
            f"{{{prefix} + name: values for name, values in {code if single else 'each'}.items()}}"
        )
        patch.replace(given.node, one if single else f"[{one} for each in {code}]")

    def _prefixed(self, node: ir.Expr, statement: ir.Statement) -> dict[ir.Expr, str] | None:
        """The changes that give the keys of a written-out grid their prefix."""
        patch = self._patch
        match node:
            case ir.Dictionary(entries=entries):
                keys = [key for key, _ in entries if isinstance(key, ir.Constant)]
                if len(keys) == len(entries):
                    return {it: patch.literal(f"{_MODEL}__{it.value}", statement) for it in keys}
            case ir.CallExpr(function=ir.Name(id="dict"), args=[]) if not walking.unpacks(node):
                given = [f"{_MODEL}__{name}={patch.code(value)}" for name, value in node.keywords]
                return {node: f"dict({', '.join(given)})"}
        return None

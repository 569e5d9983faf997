"""What else changes when a search's model becomes a Pipeline: its keys, and what it is given."""

from __future__ import annotations

import ast
import re

from leakguard.repairs import syntax
from leakguard.repairs.analysis import displays, estimators, sinks, values
from leakguard.repairs.analysis.links import Link, TrackedValue
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.script import Unsafe, require

MODEL = "model"
_PREFIX = f"{MODEL}__"
_PREDICTS = frozenset(
    {"predict", "predict_proba", "predict_log_proba", "decision_function", "score"}
)
_KEY_IN_FORMAT = re.compile(r"%\(\w+\)[-#+ .\d]*[sdrfgie]|\{\d*\[")
_SAME_IN_A_PIPELINE = frozenset({"best_score_", "best_index_", "classes_", "n_splits_", "scorer_"})


def rename_grid(plan: MovePlan, search: ast.Call, user: Unit) -> None:
    given = syntax.grid(search)
    require(given, "the grid is not in sight")
    assert given
    grid, at = values.settled(given, user)
    grids = grid.elts if isinstance(grid, ast.List) else [grid]
    keys = [_keys(each) for each in grids]
    own = at is user or (
        isinstance(given, ast.Name)
        and at is plan.scope.binding(given.id, user)
        and all(it is user or displays.only_displays(it) for it in plan.scope.readers(given.id, at))
        and sum(name.id == given.id for name in user.names) == 1
    )
    if own and None not in keys:
        for written in (key for each in keys for key in each or ()):
            _insert(plan, written, _PREFIX)
        return
    made = (values.settled(each, at)[0] for each in grids)
    dicts = all(
        isinstance(it, ast.Dict | ast.DictComp) or syntax.called(it) == "dict" for it in made
    )
    require(dicts, "the grid is not in sight")
    code, key = plan.script.code(given), f"f{plan.script.quote}{_PREFIX}{{key}}{plan.script.quote}"
    if isinstance(grid, ast.List):
        renamed = f"[{{{key}: value for key, value in grid.items()}} for grid in {code}]"
    else:
        renamed = f"{{{key}: value for key, value in {code}.items()}}"
    plan.patch.replace(given, renamed)


def _keys(grid: ast.expr) -> list[ast.expr | ast.keyword] | None:
    if isinstance(grid, ast.Dict):
        keys = [key for key in grid.keys if key and isinstance(syntax.constant(key), str)]
        return [*keys] if len(keys) == len(grid.keys) else None
    if isinstance(grid, ast.Call) and syntax.called(grid) == "dict" and not grid.args:
        return None if syntax.unpacks(grid) else [*grid.keywords]
    return None


def _insert(plan: MovePlan, key: ast.expr | ast.keyword, text: str, after: str = "") -> None:
    """Put `text` into a keyword's name or a string, after its opening quote and `after`."""
    code = plan.script.code(key)
    opening = re.match(
        r"" if isinstance(key, ast.keyword) else r"""[rRuU]?("{3}|'{3}|["'])""", code
    )
    require(opening and code.startswith(after, opening.end()), "a key is no plain string")
    assert opening
    start = plan.script.start(key) + opening.end() + len(after)
    plan.patch.splice(start, start, text)


def _shows_whole(unit: Unit, keys: list[str]) -> bool:
    """Whether each set of parameters is only printed, with no key of it looked up."""
    shown = displays.ending_in_displays(unit)
    nodes = [node for each in shown for node in each.nodes]
    picked = (it for it in nodes if isinstance(it, ast.Subscript))
    by_key = any("cv_results_" not in ast.unparse(it.value).split("[")[-1] for it in picked)
    unpacked = any(isinstance(it, ast.Call) and syntax.unpacks(it) for it in nodes)
    whole = all(key.strip("'\"") == "params" for key in keys)
    formatted = any(_KEY_IN_FORMAT.search(it.text) for it in shown)
    return bool(shown) and whole and not (by_key or unpacked or formatted)


class Followers:
    """The uses of a fitted search."""

    def __init__(
        self,
        plan: MovePlan,
        folds: sinks.FoldsCall,
        features: TrackedValue,
        transforms: list[tuple[ast.Call, Link]],
        in_place: bool,
    ) -> None:
        self._plan = plan
        self._features = features
        self._transforms = transforms
        self._in_place = in_place
        self.twins: list[Unit] = []  # they transform rows for the search to predict on
        # Each argument, its statement, and the unprepared rows if they are not the training ones.
        self.given: list[tuple[ast.expr, Unit, tuple[ast.expr, Unit] | None]] = []
        if not folds.search:
            return
        call, made = folds.search
        require(made.scope is plan.scope, "the search is made in another scope")
        self._fit = folds.call
        self._seen: set[ast.expr] = set()
        self._use(call, made, "search")

    def _use(self, node: ast.expr, unit: Unit, kind: str) -> None:
        """`node` gives the search, its "model", its "parameters" or its "results"."""
        if node in self._seen:
            return
        self._seen.add(node)
        parent = unit.parents.get(node)
        outer = unit.parents.get(parent) if parent else None
        target = next((it for it, value in syntax.assigned_pairs(unit.node) if value is node), None)
        if isinstance(target, ast.Name):
            for reader in unit.scope.readers(target.id, unit):
                direct = target.id in reader.loaded and not reader.reaches(target.id)
                require(direct, f"a function reads `{target.id}`")
                require(unit.scope.binding(target.id, reader) is unit, f"`{target.id}` varies")
                for name in reader.names:
                    if name.id == target.id and isinstance(name.ctx, ast.Load):
                        self._use(name, reader, kind)
        elif isinstance(parent, ast.Attribute) and kind in ("search", "model"):
            self._attribute(parent, outer, unit, kind)
        elif kind == "results":
            keys = re.findall(
                r"""["']param(?:s|_\w+)["']|\.param(?:s\b|_\w)""", self._plan.script.text
            )
            require(not keys or _shows_whole(unit, keys), "the results are read by parameter")
        elif isinstance(parent, ast.Subscript) and kind == "parameters":
            _insert(self._plan, parent.slice, _PREFIX)
        else:
            unpacked = isinstance(parent, ast.keyword) and parent.arg is None
            by_key = _KEY_IN_FORMAT.search(unit.text)
            require(
                displays.only_displays(unit) and not (unpacked or by_key),
                "the search's result is used in a way that a Pipeline would break",
            )

    def _attribute(self, node: ast.Attribute, outer: ast.AST | None, unit: Unit, kind: str) -> None:
        made = {"best_estimator_": "model", "best_params_": "parameters", "cv_results_": "results"}
        if outer is self._fit and isinstance(outer, ast.Call):
            if not isinstance(unit.parents.get(outer), ast.Expr):
                self._use(outer, unit, "search")
        elif node.attr == "best_estimator_" and not self._transforms:
            self._take_last_step(node)  # behind a sampler, it is the model that it always was
        elif node.attr in made:
            self._use(node, unit, made[node.attr])
        elif node.attr in _PREDICTS and isinstance(outer, ast.Call):
            rows = syntax.argument(outer, 0, "X")
            require(rows, "what the search predicts on is not in sight")
            if rows and self._transforms:
                self.given.append((rows, unit, self._unprepared(rows, unit)))
        elif kind == "model" and node.attr == "fit" and isinstance(outer, ast.Call):
            rows = syntax.argument(outer, 0, "X")
            again = self._plan.chain.value(rows, unit) is self._features
            plain = len(syntax.arguments(outer)) == 2 and not self._features.resampled
            require(rows and again and plain, "the best model is fitted on other rows")
            self.given += [(rows, unit, None)] if rows else []
            if not isinstance(unit.parents.get(outer), ast.Expr):
                self._use(outer, unit, "model")
        elif kind == "model" and node.attr.endswith("_") and not self._in_place:
            self._take_last_step(node.value)
        else:
            require(node.attr in _SAME_IN_A_PIPELINE, f"`{node.attr}` would change its meaning")

    def _take_last_step(self, pipeline: ast.expr) -> None:
        script = self._plan.script
        require(syntax.is_located(script.code(pipeline), pipeline), "it is in an f-string")
        self._plan.patch.splice(script.end(pipeline), script.end(pipeline), "[-1]")

    def _unprepared(self, node: ast.expr, at: Unit) -> tuple[ast.expr, Unit] | None:
        chain = self._plan.chain
        if chain.value(node, at) is self._features and not self._features.resampled:
            return None
        if self._in_place:
            self.twins.append(self._twin_in_place(node, at))
            return node, self.twins[-1]
        for step, _ in reversed(self._transforms):
            while syntax.method(node) != "transform":
                source = at.scope.source(node, at)
                unchanged = source and at.scope.stable(syntax.identifiers(node), source[1], at)
                if not (source and unchanged):
                    raise Unsafe("the search predicts on rows whose preparation is not in sight")
                node, at = source
                self.twins.append(at)
            assert isinstance(node, ast.Call)
            same = syntax.same(syntax.receiver(node), estimators.fitted_object(step))
            require(same and at in chain.incoming and node.args, "other steps prepare the rows")
            node = node.args[0]
        return node, at

    def _twin_in_place(self, node: ast.expr, at: Unit) -> Unit:
        ((step, link),) = self._transforms
        for unit in self._plan.chain.units if isinstance(node, ast.Name) else ():
            match syntax.assignment(unit.node):
                case (ast.Subscript() as target, ast.Call(args=[rows]) as call) if (
                    syntax.same(target.value, node)
                    and syntax.same(target, rows)
                    and syntax.same(target.slice, link.selections[0])
                    and syntax.method(call) == "transform"
                    and syntax.same(syntax.receiver(call), estimators.fitted_object(step))
                    and at.scope.stable(syntax.identifiers(node), unit, at)
                ):
                    return unit
        raise Unsafe("the search predicts on rows whose preparation is not in sight")

    def write(self, training: ast.expr, training_at: Unit) -> None:
        plan = self._plan
        for node, unit, source in self.given:
            if self._in_place and not source:
                unchanged = plan.scope.stable(syntax.identifiers(training), training_at, unit)
                require(syntax.same(node, training) and unchanged, "the search predicts on a copy")
            require(syntax.is_located(plan.script.code(node), node), "it is in an f-string")
            plan.patch.replace(node, plan.raw(*(source or (training, training_at)), unit))

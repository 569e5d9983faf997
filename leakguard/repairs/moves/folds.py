"""Gives folds the unprepared rows, and a Pipeline that prepares them anew in each fold."""

from __future__ import annotations

import ast
import re

from leakguard.model.roles import Role
from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, values
from leakguard.repairs.analysis.links import Link
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.sinks import REACHES_THE_MODEL, FoldsCall
from leakguard.repairs.moves import searches
from leakguard.repairs.moves.plan import MovePlan
from leakguard.repairs.script import require

_NEEDS_NAMES = re.compile(r"ColumnTransformer|column_transformer|cat_features|categorical")


class Pipelining:
    """Made before `plan.removed` is settled, and written after."""

    def __init__(self, plan: MovePlan, folds: FoldsCall) -> None:
        chain = plan.chain
        self._plan = plan
        self._folds = folds
        value = chain.value(folds.features, folds.unit)
        assert value
        self.links = chain.behind([value])
        self._steps = [(call, link) for link in self.links for call in link.steps]
        self._steps = self._steps or _selector(self.links)
        self._in_place = value.carrier
        self._resampled = value.resampled
        self._check()
        transforms = [it for it in self._steps if syntax.method(it[0]) not in syntax.RESAMPLES]
        self.followers = searches.Followers(plan, folds, value, transforms, self._in_place)

    def _check(self) -> None:
        chain, folds, links = self._plan.chain, self._folds, self.links
        given = {keyword.arg for keyword in folds.call.keywords}
        extra = given - {"X", "y", "groups"} if folds.search else given & REACHES_THE_MODEL
        require(not extra, "the call passes options on to the model, or returns it")
        require(not _scorer_sees_model(folds), "the scorer is given the model itself")
        by_hand = any(link.by_hand for link in links)
        fits = sum(len(link.fits) for link in links)
        require(self._steps and not by_hand and fits == len(self._steps), "no step stands for it")
        plain = self._in_place or isinstance(folds.features, ast.Name)
        require(plain or syntax.only_unwraps(folds.features), "the folds get converted rows")
        labels = [node for link in links for node in link.labels]
        if self._resampled:
            require(chain.value(folds.labels, folds.unit), "the labels go another way")
            predicts = chain.scope.script.callee(folds.call) == "cross_val_predict"
            require(not predicts, "the predictions would be for fewer rows")
            require("groups" not in given, "the groups belong to the resampled rows")
        else:
            own = folds.labels and syntax.unconverted(folds.labels)
            require(all(syntax.same(node, own) for node in labels), "the step has other labels")
        for call, link in self._steps:
            owner = estimators.fitted_object(call)
            estimators.require_reusable(owner, link.unit)
            require(estimators.is_cloneable(owner, link.unit), "the step may not be cloneable")
            nested = "ipeline" in estimators.class_name(owner, link.unit)
            require(not (self._resampled and nested), "imbalanced-learn nests no pipelines")
        require(self._in_place == chain.root_value.carrier, "some columns are changed in place")
        if self._in_place:
            self._check_columns()
        elif any(link.tables for link in links):
            require(not self._may_need_names(), "the model may need a frame")

    def _check_columns(self) -> None:
        (call, link), *more = self._steps
        target, _ = syntax.assignment(link.unit.node) or (None, None)
        same = isinstance(target, ast.Subscript) and syntax.same(target, call.args[0])
        require(same and not more and len(link.selections) > 1, "it is no step on listed columns")
        chosen, _ = values.settled(link.selections[0], link.unit)
        require(not isinstance(chosen, ast.Constant), "it is no step on listed columns")
        made = values.constructor(*self._model())
        known = made and values.role(*made) in (Role.CLASSIFIER, Role.REGRESSOR)
        require(known and not self._may_need_names(), "the model may need a frame")

    def _may_need_names(self) -> bool:
        model, at = self._model()
        known = estimators.class_name(model, at)
        return bool(
            _NEEDS_NAMES.search(values.description(model, at) if known else at.scope.script.text)
        )

    def _model(self) -> tuple[ast.expr, Unit]:
        call, unit = self._folds.search or (self._folds.call, self._folds.unit)
        model = self._folds.model
        require(model and not syntax.unpacks(call), "the model is not in sight")
        assert model
        return model, unit

    def write(self) -> None:
        plan, folds = self._plan, self._folds
        script, patch = plan.script, plan.patch
        model, user = self._model()
        require(user.scope is plan.scope, "the search is made in another scope")
        steps = [self._step(call, link, user) for call, link in self._steps]
        package = "imblearn" if self._resampled else "sklearn"
        start, end = script.start(model), script.end(model)
        if folds.search:
            names = [estimators.noun(estimators.fitted_object(c), it.unit) for c, it in self._steps]
            clash = len({*names, "model"}) <= len(names) or {"steps", "memory", "verbose"} & {
                *names
            }
            names = [f"{name}_{n}" for n, name in enumerate(names, 1)] if clash else names
            pairs = [f"({script.literal(a)}, {b}), " for a, b in zip(names, steps, strict=True)]
            pipeline = patch.imported(f"{package}.pipeline.Pipeline", user.node)
            opening = f"{pipeline}([{''.join(pairs)}({script.literal(searches.MODEL)}, "
            patch.splice(start, end, f"{opening}{script.code(model)})])")
            searches.rename_grid(plan, *folds.search)
        else:
            pipeline = patch.imported(f"{package}.pipeline.make_pipeline", user.node)
            patch.splice(start, end, f"{pipeline}({', '.join(steps)}, {script.code(model)})")
        first, link = self._steps[0]
        rows = plan.chain.root if self._in_place else first.args[0]
        if self._in_place and link.unit not in plan.removed:
            unchanged = plan.scope.stable(syntax.identifiers(rows), link.unit, folds.unit)
            whole = syntax.same(folds.features, rows) and unchanged
            require(whole, "something else reads the changed columns")
        if not self._in_place or link.unit not in plan.removed:
            patch.replace(folds.features, plan.raw(rows, link.unit, folds.unit))
            self.followers.write(rows, link.unit)
        if self._resampled and folds.labels:
            labels, at = next((it.labels[0], it.unit) for it in self.links if it.resamples)
            patch.replace(syntax.unconverted(folds.labels), plan.raw(labels, at, folds.unit))

    def _step(self, call: ast.Call, link: Link, user: Unit) -> str:
        """Code for the unfitted step. Folds clone it, so the author's own object will do."""
        plan = self._plan
        owner, at = estimators.fitted_object(call), link.unit
        name = syntax.base(owner) if not isinstance(owner, ast.Call) else None
        made = name and plan.scope.binding(name.id, at)
        if name and (made in plan.chain.units or (made and not made.dominates(user))):
            owner, at = values.constructor(owner, at) or (owner, at)
            name = None
        first, last = sorted((at, user), key=lambda unit: unit.index)
        if name:
            plan.require_same_object({name.id}, first, last)
        else:
            variables = syntax.identifiers(owner) - set(plan.script.imports)
            require(not variables & set(plan.chain.incoming.get(at, ())), "it depends on a step")
            plan.require_unchanged(variables, first, last)
            for package in syntax.identifiers(owner) & set(plan.script.imports):
                early = not any(it.binds(package) for it in plan.scope.between(user, at))
                require(early or plan.scope.binding(package, user), "it is imported too late")
        code = plan.script.code(owner)
        if not self._in_place:
            return code
        chosen = link.selections[0]
        plan.require_unchanged(syntax.identifiers(chosen), first, last)
        compose = plan.patch.imported("sklearn.compose.make_column_transformer", user.node)
        rest = f"remainder={plan.script.literal('passthrough')}"
        return f"{compose}(({code}, {plan.script.code(chosen)}), {rest})"


def _scorer_sees_model(folds: FoldsCall) -> bool:
    """A function of `(model, X, y)` may look for attributes that a Pipeline lacks."""
    call, unit = folds.search or (folds.call, folds.unit)
    given = syntax.keyword(call, "scoring")
    scoring = values.settled(given, unit)[0] if given else None
    return any(
        isinstance(it, ast.Lambda) or getattr(it, "id", "") in unit.scope.functions
        for it in (scoring.values if isinstance(scoring, ast.Dict) else [scoring])
    )


def _selector(links: list[Link]) -> list[tuple[ast.Call, Link]]:
    """Keeping the columns that a fitted selector supports is its `transform`."""
    fitted, *_, last = [links[0], *links]
    _, value = syntax.assignment(last.unit.node) or (None, None)
    if len(fitted.fits) != 1 or not isinstance(value, ast.Subscript) or not last.selections:
        return []
    chosen, at = values.settled(last.selections[0], last.unit)
    while syntax.called(chosen) in ("tolist", "to_list") or isinstance(chosen, ast.Subscript):
        inner = chosen.slice if isinstance(chosen, ast.Subscript) else syntax.receiver(chosen)
        chosen, at = values.settled(inner or chosen, at)
    owner, _, asked = ast.unparse(chosen).rpartition(".")
    supports = asked in ("get_support()", "support_", "get_feature_names_out()")
    whole = len(last.reads) - len(last.schema) == 1 and sum(it.makes_rows for it in links) == 1
    return [(fitted.fits[0], fitted)] if supports and whole and owner in fitted.writes else []

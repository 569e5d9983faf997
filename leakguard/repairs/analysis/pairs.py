"""Whether two variables, or two statements, are the training and the held-out side of one thing."""

from __future__ import annotations

import ast
import re

from leakguard.evidence.names import words
from leakguard.repairs import syntax
from leakguard.repairs.analysis import sinks
from leakguard.repairs.analysis.scope import Unit

_TRAIN = frozenset({"train", "training", "tr", "trn"})
_TEST = frozenset({"test", "testing", "te", "ts", "tst", "val", "valid", "validation", "holdout"})


def says_train(name: str) -> bool:
    return not _TRAIN.isdisjoint(words(name))


def says_test(name: str) -> bool:
    return not _TEST.isdisjoint(words(name))


def is_held_out(name: str, at: Unit) -> bool:
    found = _cut_from(name, at)
    return bool(found[1]) if found else says_test(name)


def are_sides(train: str, test: str, at: Unit) -> bool:
    """By the split that made them; else by their names, which the finding has confirmed."""
    train_split, test_split = (_cut_from(name, at) for name in (train, test))
    if train_split and test_split and train_split[0] is test_split[0]:
        return train_split[1] < test_split[1]
    if (one := _cut_by_hand(train, at)) and (other := _cut_by_hand(test, at)):
        return one[0] != other[0] and one[1:] == other[1:]
    if not says_test(test) or says_test(train):
        return False
    return _stem(train, _TRAIN) == _stem(test, _TEST)


def candidates(test: str, at: Unit) -> list[str]:
    """The words of the file that may name the training side."""
    stem = _stem(test, _TEST)
    part = max(stem[0], key=len, default="")
    alike = (it for it in at.scope.script.identifiers if part in it.lower())
    splits = (it for it in at.scope.touching(test) if test in it.bound and len(it.bound) > 1)
    beside = {name for unit in splits for name in unit.bound}
    return sorted(beside.union(it for it in alike if _stem(it, _TRAIN) == stem))


def _stem(name: str, side: frozenset[str]) -> tuple[list[str], list[str]]:
    return [it for it in words(name) if it not in side], [it for it in name if it.isdigit()]


def _origin(name: str, at: Unit) -> Unit | None:
    """The last statement that made the variable anew, rather than from its own value."""
    earlier = (it for it in reversed(at.scope.touching(name)) if it.index < at.index)
    made = (it for it in earlier if it.binds(name) and (sinks.split_in(it) or not it.reads(name)))
    return next(made, None)


def _cut_from(name: str, at: Unit) -> tuple[ast.expr, int] | None:
    """The array that `train_test_split` cut the variable from, and its side."""
    unit = _origin(name, at)
    split = unit and sinks.split_in(unit)
    for number, part in enumerate(sinks.parts_of(unit, split) if unit and split else ()):
        if split and syntax.same(part, ast.Name(name)):
            return split.args[number // 2], number % 2
    return None


def _cut_by_hand(name: str, at: Unit) -> tuple[int, str, str] | None:
    """Its side, the frame that it was cut from, and what it was cut by."""
    unit = _origin(name, at)
    for cut in sinks.cuts_in(unit) if unit else ():
        if cut.target.id == name and (side := sinks.side_of(cut.subscript.slice, cut.unit)):
            return side[0], cut.frame.id, side[1]
    return None


def _models_given(name: str, since: Unit, verb: str) -> set[str]:
    """The models that are given these very columns, after no other change than transforms."""
    names, found = {name}, set[str]()
    for unit in since.scope.units[since.index :]:
        if not any(it in unit.text for it in names):
            continue
        target, value = syntax.assignment(unit.node) or (None, getattr(unit.node, "value", None))
        for call in (it for it in unit.calls if re.fullmatch(verb, syntax.method(it))):
            if call.args and _transformed(call.args[0]) in names:
                model = target if call is value and verb == "fit" else None
                found.add(ast.unparse(model or syntax.receiver(call) or call))
        split = sinks.split_in(unit)
        if split and _transformed(split.args[0]) in names:
            names |= {ast.unparse(part) for part in sinks.parts_of(unit, split)[:2]}
        elif isinstance(value, ast.expr) and _transformed(value) in names:
            names |= {target.id} if isinstance(target, ast.Name) else set()
        elif unit is not since:
            names = {it for it in names if not unit.changes(it)}
    return found


def _transformed(node: ast.expr) -> str | None:
    """The variable of which `node` is a conversion, a fill or a transform."""
    node = syntax.unconverted(node)
    if isinstance(node, ast.Call) and (owner := syntax.receiver(node)):
        if syntax.method(node) == "fillna":
            return _transformed(owner)
        if syntax.method(node) in ("transform", "fit_transform") and node.args:
            return _transformed(node.args[0])
    return node.id if isinstance(node, ast.Name) else None


def mirrors(
    train: ast.AST, test: ast.AST, at: Unit, earlier: Unit | None = None
) -> dict[str, str] | None:
    """Each held-out name with its training one, if that is all that differs and something does.

    With the `earlier` statement, names that say nothing may be paired by the model that they meet.
    """

    def meet(one: str, other: str) -> bool:
        fitted = earlier and _models_given(one, earlier, "fit")
        return bool(fitted and fitted & _models_given(other, at, r"predict\w*|score"))

    if len(syntax.walk(train)) != len(syntax.walk(test)):
        return None
    pairs: dict[str, str] = {}
    for one, other in zip(syntax.names(train), syntax.names(test), strict=False):
        if one.id != other.id and not (are_sides(one.id, other.id, at) or meet(one.id, other.id)):
            return None
        pairs[other.id] = one.id
    pairs = {test: train for test, train in pairs.items() if test != train}
    return pairs if pairs and renamed(test, pairs) == renamed(train, {}) else None


def renamed(node: ast.AST, names: dict[str, str]) -> list[object]:
    """A form of the code that can be compared."""
    return [
        names.get(it.id, it.id)
        if isinstance(it, ast.Name)
        else (type(it), *(value for _, value in ast.iter_fields(it) if isinstance(value, _PLAIN)))
        for it in ast.walk(node)
        if not isinstance(it, ast.expr_context)
    ]


_PLAIN = (str, int, float)

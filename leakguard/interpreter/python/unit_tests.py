"""Finds the unit tests among the definitions of a file that is also a program or a module."""

from __future__ import annotations

import re

from leakguard.interpreter.domain.values import Scope, Value
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Class, Function
from leakguard.syntax import ir
from leakguard.syntax.unit_tests import FRAMEWORKS, is_named_as_test


def tests_and_helpers(scope: Scope) -> set[Value]:
    """The tests and fixtures. In a file that is written for a test runner, also what they use."""
    values = list(scope.names.values())
    has_framework = any(
        isinstance(value, Library) and value.dotted.partition(".")[0] in FRAMEWORKS
        for value in values
    )
    for_runner = has_framework or is_named_as_test(scope.module.path)
    found = {value for value in values if _is_test(value, for_runner)}
    if has_framework:  # shared checks, which tests elsewhere call
        found |= {it for it in values if isinstance(it, Function) and " assert" in _text(it)}
    pending = list(found) if for_runner else []
    while pending:
        for word in re.findall(r"\w+", _text(pending.pop())):
            if isinstance(used := scope.names.get(word), Function | Class) and used not in found:
                found.add(used)
                pending.append(used)
    return found


def _is_test(value: Value, for_runner: bool) -> bool:
    if isinstance(value, Class):
        bases = [base.name for base in value.foreign if isinstance(base, Library)]
        return any(base.endswith("TestCase") for base in bases) or (
            value.name.startswith("Test")
            and any(_is_test(method, for_runner) for method in value.functions())
        )
    if not (isinstance(value, Function) and isinstance(node := value.node, ir.FunctionDef)):
        return False
    if any(_last_name(decorator) == "fixture" for decorator in node.decorators):
        return True
    # Elsewhere, `test_model(model, loader)` is an evaluation that waits for its caller.
    takes_nothing = len(node.parameters) == bool(value.owner)
    return value.name.startswith("test_") and (
        for_runner or takes_nothing or "assert" in _text(value)
    )


def _last_name(node: ir.Expr) -> str:
    match node:
        case ir.CallExpr():
            return _last_name(node.function)
        case ir.Attribute(name=name) | ir.Name(id=name):
            return name
    return ""


def _text(value: Value) -> str:
    if isinstance(value, Class):
        return "".join(map(_text, value.functions()))
    return (value.code or "") if isinstance(value, Function) else ""

"""A project in which some files say something else, to see which findings depend on them."""

from __future__ import annotations

from dataclasses import replace

from leakguard.project.execution.jobs import Task
from leakguard.syntax import ir
from leakguard.syntax.disk import Disk
from leakguard.syntax.modules import Project


class WhatIfProject(Project):
    def __init__(self, task: Task) -> None:
        super().__init__(task.root, task.settings, Disk(task.overrides))
        self._job = task.job

    def _parse(self, path: str) -> ir.Module | None:
        module = super()._parse(path)
        if module is not None and path in self._job.emptied:
            return replace(module, body=())
        if module is not None and path in self._job.altered:
            return replace(module, body=_altered(module.body))
        return module


def _altered(block: ir.Block) -> ir.Block:
    """An unknown switch lets both arms of a branch count, so emptying a file does not undo it."""
    statements = []
    for statement in block:
        if isinstance(statement, ir.ClassDef):
            statement = replace(statement, body=_altered(statement.body))
        elif isinstance(statement, ir.Assign | ir.Declare) and statement.value is not None:
            statement = replace(statement, value=_other(statement.value))
        statements.append(statement)
    return tuple(statements)


def _other(value: ir.Expr) -> ir.Expr:
    match value:
        case ir.Constant(value=str(text)):
            return ir.Constant(f"other {text}")
        case ir.Constant():
            return ir.Constant(not value.value)
        case ir.Dictionary():
            return ir.Dictionary(tuple((key, _other(item)) for key, item in value.entries))
        case ir.CallExpr():
            keywords = tuple((name, _other(item)) for name, item in value.keywords)
            return replace(value, keywords=keywords)
    return value

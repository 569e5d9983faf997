"""Whether another file of the project imports a variable that a repair changes."""

from __future__ import annotations

import os
from collections.abc import Iterator

from leakguard.config.settings import Settings
from leakguard.interpreter.trace.outline import Outline
from leakguard.model.findings import Fix
from leakguard.project.cache import Cache
from leakguard.project.discovery import project_root, walk
from leakguard.repairs.obstacles import require
from leakguard.syntax import ir
from leakguard.syntax.document import Unreadable
from leakguard.syntax.modules import Project


class Importers:
    def __init__(self) -> None:
        self._projects: dict[str, tuple[Project, list[str]]] = {}

    def require_unaffected(self, path: str, fix: Fix) -> None:
        for other, outline in self._mentioning(path) if fix.changed_variables else ():
            for name in fix.changed_variables:
                used = any(_takes(outline, it, name) for it in self._imports_of(path, outline))
                require(not used, f"{os.path.basename(other)} imports `{name}`")

    def _project(self, path: str) -> tuple[Project, list[str]]:
        root = project_root(os.path.dirname(path))
        if root not in self._projects:
            files = walk(root, root, Settings(), Cache(root, "", enabled=False)).files
            self._projects[root] = Project(root, Settings()), list(files)
        return self._projects[root]

    def _mentioning(self, path: str) -> Iterator[tuple[str, Outline]]:
        project, files = self._project(path)
        for other in files:
            try:
                named = other != path and _module_name(path) in project.disk.document(other).code
            except Unreadable:
                continue
            if named and (module := project.module(other)):
                yield other, Outline(module, lowering=True)

    def _imports_of(self, path: str, outline: Outline) -> Iterator[tuple[str, ...] | None]:
        """The names that each import takes from the file; None where it takes the module."""
        project, importer = self._project(path)[0], outline.module.path
        for statement in outline.imports:
            names = tuple(name for name, _ in statement.names)
            if any(name.rpartition(".")[2] == _module_name(path) for name in names):
                yield None
            if isinstance(statement, ir.ImportFrom):
                found = project.find_module(statement.module, statement.level, importer)
                if found == path or statement.module.rpartition(".")[2] == _module_name(path):
                    yield names


def _module_name(path: str) -> str:
    folder, stem = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if stem == "__init__" else stem


def _takes(outline: Outline, imported: tuple[str, ...] | None, name: str) -> bool:
    if imported is None:
        return any(isinstance(it, ir.Attribute) and it.name == name for it in outline.statement_of)
    return name in imported or ("*" in imported and name in outline.mentions)

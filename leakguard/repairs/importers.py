"""Whether another file imports a variable that a repair changes."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cache

from leakguard.config.settings import Settings
from leakguard.model.findings import Fix
from leakguard.project.cache import Cache
from leakguard.project.discovery import project_root, walk
from leakguard.repairs.analysis import sinks
from leakguard.repairs.analysis.scope import Definition, VariableScope
from leakguard.repairs.script import Script, require
from leakguard.syntax.document import Unreadable, read_document


class Importers:
    def __init__(self) -> None:
        self._texts = cache(_texts_of_project)

    def require_unaffected(self, path: str, content: bytes, fix: Fix) -> None:
        folder, stem = os.path.split(os.path.splitext(path)[0])
        module = re.escape(os.path.basename(folder) if stem == "__init__" else stem)
        changed = cache(lambda: _changed_globals(path, content, fix))
        for other, text in self._texts(project_root(folder)).items():
            if other == path or not re.search(rf"(?:import|from|%run)\b.*\b{module}\b", text):
                continue
            listed = re.findall(rf"from [\w.]*\b{module} import (\([^)]*|.*)", text)
            everything = "*" in "".join(listed) or re.search(rf"%run\b.*\b{module}\b", text)
            for name in changed():
                named = re.search(rf"\b{name}\b", text if everything else " ".join(listed))
                used = named or (not listed and re.search(rf"\w\.{name}\b", text))
                require(not used, f"{os.path.basename(other)} imports `{name}`")


def _texts_of_project(root: str) -> dict[str, str]:
    texts = {}
    for path in walk(root, root, Settings(), Cache(root, "", enabled=False)).files:
        with suppress(Unreadable):
            texts[path] = "\n".join(cell.text for cell in read_document(path).cells)
    return texts


def _changed_globals(path: str, content: bytes, fix: Fix) -> list[str]:
    """The parts of a split are left out: that they change is the point."""
    document = read_document(path, content)
    script = Script([cell.text for cell in document.cells], document.notebook)
    before = dict(zip((cell.number for cell in document.cells), script.rows_before, strict=False))
    rows = {
        before[span.cell] + row
        for span, _ in fix.edits
        for row in range(span.row, span.end_row + (span.end_column > 1))
    }
    changed: set[str] = set()
    parts: set[str] = set()
    for unit in VariableScope(script, None, None).units:
        if sinks.split_in(unit) or sinks.cuts_in(unit):
            parts |= unit.bound
        elif unit.last == unit.index and not isinstance(unit.node, Definition):
            edited = not rows.isdisjoint(range(unit.node.lineno, (unit.node.end_lineno or 0) + 1))
            changed |= unit.bound | unit.mutated if edited else set()
    fitted = re.findall(r"(\w+)\.fit", "".join(edit.content for edit in fix.edits))
    return sorted(changed - parts - set(fitted) - set(script.imports))

"""One project's files, as the interpreter sees them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from leakguard.model.findings import Span
from leakguard.syntax.disk import Disk, DiskQuery
from leakguard.syntax.document import Cell, Unreadable, whole_file
from leakguard.syntax.layout import Layout, added_paths, is_inside

if TYPE_CHECKING:
    from leakguard.config.settings import Settings
    from leakguard.syntax import ir

_KEPT_CODE = 5_000_000  # characters; a function takes about 40 times its text once it is lowered


class Project:
    """Everything that is asked of the disk is kept in `queries`, for the cache to ask again."""

    def __init__(self, root: str, settings: Settings, disk: Disk | None = None) -> None:
        self.root = root
        self.queries: dict[DiskQuery, str] = {}
        self.notes: list[str] = []
        self.problems: dict[str, list[tuple[Span, str]]] = {}  # of each file that was parsed
        self._sizes: dict[str, int] = {}  # of the parsed files, the last used last
        self._parsed_size = 0
        self._modules: dict[str, ir.Module | None] = {}
        self._digests: dict[str, str] = {}  # of the text that each module was parsed from
        self._added_paths: dict[str, tuple[str, ...]] = {}
        self._cells: dict[str, dict[Cell, ir.Block]] = {}  # of the last unsaved notebook
        self.start_check(settings, disk or Disk())

    def start_check(self, settings: Settings, disk: Disk) -> None:
        """Look at the files anew. A module is parsed again only if its text has changed."""
        self.settings = settings
        self.disk = disk
        self._layout = Layout(self.root, settings.src, lambda *place: self._ask("module", *place))
        self._found: dict[object, tuple[str | None, dict[DiskQuery, str]]] = {}

    def module(self, path: str) -> ir.Module | None:
        """None for a namespace package's folder, and for a file that cannot be read or parsed."""
        if path not in self._modules and os.path.isdir(path):
            return None
        digest = self._ask("code", path)
        if self._digests.get(path) != digest:
            self._forget(path)
            self._modules[path], self._digests[path] = self._parse(path), digest
        self._sizes[path] = self._sizes.pop(path, 0)
        return self._modules[path]

    def find_module(self, dotted: str, level: int, importer_path: str) -> str | None:
        """A module's file, a package's `__init__.py` or a namespace package's folder."""
        key = dotted, level, importer_path, self._added_paths.get(importer_path, ())
        if key not in self._found:  # every program that loads a module meets the same imports
            outer, self.queries = self.queries, {}
            self._found[key] = self._layout.find(*key), self.queries
            self.queries = outer
        path, queries = self._found[key]
        self.queries |= queries
        return path

    def read_text(self, path: str) -> str | None:
        """The text of a settings file inside the project."""
        path = os.path.normpath(os.path.join(self.root, path))
        if "\0" in path or not is_inside(os.path.realpath(path), os.path.realpath(self.root)):
            return None
        self._ask("text", path)
        return self.disk.text(path)

    def glob(self, pattern: str) -> list[str]:
        """The absolute paths that match a pattern below the root, in order. `**` is understood."""
        return [path for path in self._ask("glob", self.root, pattern).split("\0") if path]

    def depend_on(self, path: str) -> None:
        """Record a data file, present or absent, that the analysis looked at."""
        self._ask("data", os.path.join(self.root, path))

    def note(self, text: str) -> None:
        """Say something under `--verbose`."""
        if text not in self.notes:
            self.notes.append(text)

    def start_program(self) -> None:
        """Before another program: keep the last one's modules, and as many others as fit."""
        while (
            self._parsed_size > _KEPT_CODE
            and ("code", path := next(iter(self._sizes))) not in self.queries
        ):
            self._forget(path)
            self.disk.release(path)
        self.queries, self.notes = {}, []

    def _forget(self, path: str) -> None:
        self._parsed_size -= self._sizes.pop(path, 0)
        self._modules.pop(path, None)
        self._digests.pop(path, None)

    def _ask(self, *query: str) -> str:
        answer = self.queries[query] = self.disk.answer(query)
        return answer

    def _parse(self, path: str) -> ir.Module | None:
        from leakguard.syntax.lowering.parsing import parse

        try:
            document = self.disk.document(path)
        except Unreadable as error:
            self.problems[path] = [whole_file(path, error)]
            return None
        # From one check of an unsaved notebook to the next, most cells stay the same.
        if document.notebook and path in self.disk.overrides:
            self._cells = {path: self._cells.get(path, {})}
        module, self.problems[path] = parse(document, self._cells.get(path))
        self._added_paths[path] = added_paths(document.code)
        self._sizes[path] = len(document.code)
        self._parsed_size += self._sizes[path]
        return None if module.gaps and not document.notebook else module

"""An index of one project's files, made without parsing: which matter, and which import which."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from leakguard.config.settings import Settings
from leakguard.project.cache import Cache
from leakguard.project.scheduling.graph import reachable, reversed_graph
from leakguard.syntax.disk import Disk, DiskQuery, stamp, stamped_size
from leakguard.syntax.document import SUFFIXES, Unreadable
from leakguard.syntax.layout import Layout


class FileIndex:
    def __init__(self, root: str, settings: Settings, disk: Disk, cache: Cache) -> None:
        self._disk = disk
        self._cache = cache
        self._described = settings.described
        self._layout = Layout(root, settings.src, lambda *place: disk.answer(("module", *place)))
        self._records: dict[str, dict[str, Any]] = {}
        self._found: dict[object, str | None] = {}
        self.imports: dict[str, set[str]] = {}
        self.importers: dict[str, list[str]] = {}

    def unread_size(self, files: Iterable[str]) -> int:
        """The bytes in those files that the cache knows nothing about."""
        unread = (record for record in map(self._record, files) if "matters" not in record)
        return sum(stamped_size(record["stamp"]) for record in unread)

    def follow_imports(self, files: Iterable[str]) -> None:
        """Modules that the walk passed over are followed too, as the interpreter will."""
        pending = list(files)
        while pending:
            if (path := pending.pop()) not in self.imports:
                self.imports[path] = self._imported_by(path)
                pending += self.imports[path]
        self.importers = reversed_graph(self.imports)

    def with_importers(self, files: Iterable[str]) -> set[str]:
        return reachable(files, self.importers)

    def fact(self, path: str, name: str) -> Any:
        """One of `prescan.FACTS`, or `matters`, `digest` or `unreadable` (the cause)."""
        record = self._record(path)
        if name not in record:
            record[name] = self._work_out(path, name)
            if path not in self._disk.overrides:
                self._cache.put("files", path, record)
        return record[name]

    def answer(self, query: DiskQuery) -> str:
        """As `Disk.answer`, without reading a file whose stamp is known."""
        if query[0] == "code":
            return str(self.fact(query[1], "digest"))
        return self._disk.answer(query)

    def _record(self, path: str) -> dict[str, Any]:
        if path not in self._records:
            now = "" if path in self._disk.overrides else stamp(path)
            record = self._cache.get("files", path)
            if not now or record is None or record["stamp"] != now:
                record = {"stamp": now}
            self._records[path] = record
        return self._records[path]

    def _work_out(self, path: str, name: str) -> object:
        from leakguard.project.scheduling import prescan

        if name == "digest":
            return self._disk.answer(("code", path))
        try:
            code, cause = self._disk.document(path).code, None
        except Unreadable as error:
            code, cause = "", str(error)
        if name == "matters":
            return prescan.matters(code, self._described)
        return cause if name == "unreadable" else prescan.FACTS[name](code)

    def _imported_by(self, path: str) -> set[str]:
        names = self.fact(path, "imports")
        added = tuple(self.fact(path, "added_paths")) if names else ()
        folder, name = os.path.split(path)
        found = set()
        for dotted, level in names:
            # A folder's files get one answer, except for the file that has the module's name.
            key = dotted, level, added, path if name in (f"{dotted}.py", "__init__.py") else folder
            if key not in self._found:
                self._found[key] = self._layout.find(dotted, level, path, added)
            found.add(self._found[key])
        return {module for module in found if module and module.endswith(SUFFIXES)} - {path}

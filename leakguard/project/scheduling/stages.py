"""Links the entries of a project by the files that one writes and another reads."""

from __future__ import annotations

from collections.abc import Mapping

from leakguard.interpreter.domain.file_refs import MOST_WRITERS, FileRef, feeds
from leakguard.project.execution.jobs import JobResult
from leakguard.project.scheduling.file_index import FileIndex
from leakguard.project.scheduling.file_stems import ANY_BUT_CSV, ANY_FILE, stem
from leakguard.project.scheduling.graph import postorder, reachable, reversed_graph


class Stages:
    def __init__(
        self, index: FileIndex, files: set[str], alone: Mapping[str, JobResult], skip: bool
    ) -> None:
        """`alone` grows as entries are run."""
        self._index = index
        self._files = files
        self._alone = alone
        self._skip = skip
        self._users: dict[str, dict[str, list[str]]] = {}

    def writers(self) -> set[str]:
        return self._may_use("written", set(self._users_of("written")))

    def still_to_run(self, starts: set[str]) -> set[str]:
        """The entries whose text suggests that they may be linked to `starts`, and have not run."""
        if missing := starts - self._alone.keys():
            return missing
        if self._files <= self._alone.keys():
            return set()
        results = [self._alone[entry] for entry in reachable(starts, self._neighbours()[1])]
        read = {key for result in results for file in result.reads for key in _keys(file)}
        written = {key for result in results for file in result.writes for key in _keys(file)}
        return (
            self._may_use("written", read) | self._may_use("read", written)
        ) - self._alone.keys()

    def groups(self, starts: set[str]) -> list[list[str]]:
        """The sets of linked entries that hold one of `starts`, each with its writers first."""
        sources, neighbours = self._neighbours()
        groups = []
        left = starts & neighbours.keys()
        while left:
            group = reachable([left.pop()], neighbours)
            left -= group
            groups.append(postorder(group, sources))
        return sorted(groups)

    def _may_use(self, how: str, stems: set[str]) -> set[str]:
        if not stems:
            return set()
        if not self._skip:
            return self._files
        direct = (path for stem in stems for path in self._users_of(how).get(stem, ()))
        return self._index.with_importers(direct) & self._files

    def _users_of(self, how: str) -> dict[str, list[str]]:
        if how not in self._users:
            facts = {path: self._index.fact(path, how) for path in self._index.imports}
            self._users[how] = reversed_graph(facts)
        return self._users[how]

    def _neighbours(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The entries that feed each entry, and those linked to it in either direction."""
        writers: dict[str, dict[FileRef, list[str]]] = {}
        for entry, result in self._alone.items():
            for file in map(FileRef._make, result.writes):
                writers.setdefault(file.name, {}).setdefault(file, []).append(entry)
        feeding: dict[tuple[str, ...], list[str]] = {}
        for fields in {fields for result in self._alone.values() for fields in result.reads}:
            file = FileRef._make(fields)
            same_name = writers.get(file.name, {})
            found = [own for own in same_name if feeds(own, file)]
            near = [own for own in found if own.folder == file.folder]
            entries = {entry for own in near or found for entry in same_name[own]}
            # One too many is enough for the reader to see that it cannot follow them all.
            feeding[fields] = sorted(entries)[: MOST_WRITERS + 1]
        sources = {
            entry: [writer for file in result.reads for writer in feeding[file] if writer != entry]
            for entry, result in self._alone.items()
        }
        neighbours = reversed_graph(sources)
        for entry, own in sources.items():
            if own:
                neighbours.setdefault(entry, []).extend(own)
        return sources, neighbours


def _keys(fields: tuple[str, ...]) -> list[str]:
    """Under which of `prescan`'s answers the other users of this file are found."""
    name = FileRef._make(fields).name
    return [stem(name), ANY_FILE] if name.endswith(".csv") else [stem(name), ANY_FILE, ANY_BUT_CSV]

"""Files that programs write and read."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from leakguard.interpreter.domain.file_refs import (
    MOST_WRITERS,
    FileRef,
    Reading,
    ReadOptions,
    feeds,
    places,
)
from leakguard.interpreter.domain.rows import Cut, Source
from leakguard.interpreter.domain.state import State
from leakguard.interpreter.domain.symbols import is_known, known_end
from leakguard.syntax.document import is_notebook

if TYPE_CHECKING:
    from leakguard.evidence.files import DataFile
    from leakguard.model.events import Gap
    from leakguard.syntax.modules import Project


Content = TypeVar("Content")


class Write(NamedTuple, Generic[Content]):
    file: FileRef
    value: Content
    entry: str


class Files(Generic[Content]):
    def __init__(self, project: Project) -> None:
        self.project = project
        self.written: list[Write[Content]] = []
        # Of several programs that write one file, a run follows this one, or else the last.
        self.preferred_writer = ""
        self.passed_over: set[str] = set()  # the others, for further runs
        self._rivals: set[str] = set()
        self._built_on: dict[tuple[str, str], set[str]] = {}  # by a reader and a file's name
        self._too_many_writers: set[FileRef] = set()
        self.unfed: set[FileRef] = set()
        self._uses_in_arms: dict[tuple[FileRef, Cut], bool] = {}  # True if it was written
        self.handovers = 0  # how many reads were fed by a write, or writes were made
        self.sources: dict[object, Source] = {}
        self.sql: dict[str, str] = {}  # the text of each .sql file that was read, by its path
        self._local: dict[str, Content] = {}  # by a path whose very name is unknown
        self._data: dict[Source, DataFile | None] = {}

    def ref(self, m: State, path: str) -> FileRef | None:
        path = path.replace("\\", "/")
        end = known_end(path)
        if not is_known(path):
            if "/" not in end and (
                path.count("\0") > 2 or not path.startswith("\0") or end[:1] in "._-"
            ):
                return None
            end = "*/" + (end.partition("/")[2] if "/" in end else end)
        name = end.rpartition("/")[2]
        if not name or "://" in path:
            return None
        folder = os.path.dirname(m.entry)
        root = folder if is_notebook(m.entry) else self.project.root
        return FileRef(name, os.path.normpath(end), folder, root)

    def contents(self) -> list[Content]:
        """All that was written, under a known name or not."""
        return [*(write.value for write in self.written), *self._local.values()]

    def write(self, m: State, path: str, value: Content) -> None:
        self.handovers += 1
        if file := self.ref(m, path):
            self.written.append(Write(file, value, m.entry))
            self._note_use(m, file, writing=True)
        else:
            self._local[path] = value

    def read(self, m: State, path: str) -> Content | None:
        """What was last written there."""
        file = self.ref(m, path)
        if file is None:
            return self._local.get(path)
        self._note_use(m, file, writing=False)
        fed = [write for write in self.written if feeds(write.file, file)]
        near = [write for write in fed if write.file.folder == file.folder]
        if fed and not near and self._has_its_own(file, fed[-1].file):
            fed = []
        write = self._followed(m, file, near or fed) if fed else None
        if write is None:
            self.unfed.add(file)
            return None
        self.handovers += 1
        return write.value

    def _followed(
        self, m: State, file: FileRef, writes: list[Write[Content]]
    ) -> Write[Content] | None:
        """Any program may have run last, but for one whose file another has read and rewritten."""
        last = {write.entry: write for write in writes}
        if m.entry in last:
            return last[m.entry]
        self._built_on[m.entry, file.name] = set(last)
        earlier = set[str]().union(*(self._built_on.get((entry, file.name), ()) for entry in last))
        rivals = [entry for entry in last if entry not in earlier] or [*last]
        if len(rivals) > 1:
            if len(self._rivals.union(rivals)) > MOST_WRITERS:
                self._too_many_writers.add(file)
                return None
            self._rivals.update(rivals)
            self.passed_over.update(rivals[:-1])
        return last[self.preferred_writer if self.preferred_writer in rivals else rivals[-1]]

    def gaps(self, m: State, path: str) -> list[Gap]:
        """Why a file that was read counts as a source, though programs in sight write it."""
        file = self.ref(m, path) if self._too_many_writers else None
        if file is None or file not in self._too_many_writers:
            return []
        return [m.gap(f"too many programs write `{file.name}` to follow each")]

    def _note_use(self, m: State, file: FileRef, *, writing: bool) -> None:
        """Files outlive a run, so one arm of a branch may write what the other reads."""
        if m.arm:
            other_wrote = self._uses_in_arms.get((file, m.arm.opposite()))
            m.paths.order_matters |= other_wrote is not None and (writing or other_wrote)
            self._uses_in_arms[file, m.arm] = writing or self._uses_in_arms.get(
                (file, m.arm), False
            )

    def recall(self, m: State, path: str) -> Content | None:
        """The same for a settings file, whose writer is worth no second run."""
        file = self.ref(m, path)
        return next((it.value for it in self.written[::-1] if file and feeds(it.file, file)), None)

    def _has_its_own(self, read: FileRef, written: FileRef) -> bool:
        """Whether a file of that name lies beside the reader, where the writer does not write."""
        own = places(read)[0]
        if read.path.startswith("*") or written.path.startswith("*") or own in places(written):
            return False
        self.project.depend_on(own)
        return os.path.isfile(own)

    def source(
        self,
        m: State,
        path: str,
        format: Literal["csv", "parquet"] | None = None,
        options: ReadOptions | None = None,
    ) -> Source:
        """The rows of a file that no stage in sight writes. One path is one source."""
        file = self.ref(m, path)
        options = options or ReadOptions()
        key: tuple[object, ...] = (places(file)[-1] if file else path), options.part
        if m.loop_starts and not known_end(path):
            key += (m.here,)  # each branch of a loop over files picks its own
        if key not in self.sources:
            source = self.sources[key] = Source(path, m.here, opaque=not known_end(path))
            source.reading = file and Reading(file, format, options)
        return self.sources[key]

    def text(self, m: State, path: str) -> str | None:
        """The text of a settings file."""
        found = self.located_text(m, path)
        return found[1] if found else None

    def located_text(self, m: State, path: str) -> tuple[str, str] | None:
        """The same, after the file's absolute path."""
        file = self.ref(m, path)
        for place in self._candidates(file) if file else ():
            if (text := self.project.read_text(place)) is not None:
                return place, text
        return None

    def _candidates(self, file: FileRef) -> list[str]:
        anywhere = (
            file._replace(path=file.path.lstrip("*").lstrip("/")) if file.path[0] == "*" else file
        )
        return places(anywhere._replace(root=self.project.root))

    def data_file(self, source: Source) -> DataFile | None:
        if source not in self._data:
            self._data[source] = source.reading and self._open(source.reading)
        return self._data[source]

    def _open(self, reading: Reading) -> DataFile | None:
        if reading.format is None or reading.file.path.startswith("*"):
            return None
        project = self.project
        candidates = self._candidates(reading.file)
        for path in candidates:
            project.depend_on(path)
            if os.path.lexists(path):
                from leakguard.evidence.files import DataFile

                arguments = reading.format, reading.options.given, project.note, project.depend_on
                return DataFile(project.root, path, *arguments)
        project.note(
            f"{reading.file.path} was not read, so the code's evidence stands: it is missing"
        )
        return None

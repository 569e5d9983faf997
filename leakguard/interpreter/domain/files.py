"""Files that programs write and read."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from leakguard.interpreter.domain.file_refs import FileRef, Reading, feeds, places
from leakguard.interpreter.domain.rows import Cut, Source
from leakguard.interpreter.domain.state import State
from leakguard.interpreter.domain.symbols import is_known, known_end
from leakguard.syntax.document import is_notebook

if TYPE_CHECKING:
    from leakguard.evidence.files import DataFile
    from leakguard.syntax.modules import Project


Content = TypeVar("Content")


class Files(Generic[Content]):
    def __init__(self, project: Project) -> None:
        self.project = project
        self.written: list[tuple[FileRef, Content]] = []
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
        return [*(value for _, value in self.written), *self._local.values()]

    def write(self, m: State, path: str, value: Content) -> None:
        self.handovers += 1
        if file := self.ref(m, path):
            self.written.append((file, value))
            self._note_use(m, file, writing=True)
        else:
            self._local[path] = value

    def read(self, m: State, path: str) -> Content | None:
        """What was last written there."""
        file = self.ref(m, path)
        if file is None:
            return self._local.get(path)
        self._note_use(m, file, writing=False)
        fed = [(written, value) for written, value in self.written if feeds(written, file)]
        near = [pair for pair in fed if pair[0].folder == file.folder]
        if fed and not near and self._has_its_own(file, fed[-1][0]):
            fed = []
        if len({written.folder for written, _ in near or fed}) > 1:
            m.assume(f"of the programs that write {file.name}, the last is the one that is read")
        if not fed:
            self.unfed.add(file)
            return None
        self.handovers += 1
        return (near or fed)[-1][1]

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
        return next((value for own, value in self.written[::-1] if file and feeds(own, file)), None)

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
        options: dict[str, object] | None = None,
    ) -> Source:
        """The rows of a file that no stage in sight writes. One path is one source."""
        file = self.ref(m, path)
        options = options or {}
        part = [repr(options.get(key)) for key in ("sheet_name", "key", "skiprows")]
        key: tuple[object, ...] = (places(file)[-1] if file else path), *part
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

                arguments = reading.format, reading.options, project.note, project.depend_on
                return DataFile(project.root, path, *arguments)
        project.note(
            f"{reading.file.path} was not read, so the code's evidence stands: it is missing"
        )
        return None

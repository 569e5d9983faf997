"""Files that hand tables and fitted objects from one stage to the next."""

from __future__ import annotations

import fnmatch
import os
from typing import Literal

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.file_refs import ReadOptions
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.rows import NOWHERE, side_named
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Archive, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.tables.combining import concat_rows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python import SPEC
from leakguard.libraries.python.builtins import snapshot

PATH_ARGUMENTS = (
    "filepath_or_buffer",
    "path",
    "source",
    "io",
    "file",
    "fname",
    "path_or_buf",
    "filename",
)


def path_in(call: Call, place: int = 0) -> str:
    return (call.arg(place, *PATH_ARGUMENTS, "filepath", "f") or Value()).text()


def read_table(
    m: Machine,
    path: str,
    format: Literal["csv", "parquet"] | None = None,
    options: ReadOptions | None = None,
) -> Table:
    written = m.files.read(m, path)
    table = written and written.table(m)
    if table:
        return table.replace(array=False, row_scope=False, dialect="")
    source = m.files.source(m, path, format, options)
    if m.loop_starts and not is_known(path):
        source.round = tick()
    return Table.of(source).with_caveats(*m.files.gaps(m, path))


@SPEC.function("numpy torch joblib pickle dill cloudpickle _pickle sklearn", "load loads")
def load(call: Call) -> Value:
    path = path_in(call)
    if written := call.m.files.read(call.m, path):
        return snapshot(written)
    if path.endswith(".npy"):
        return Frame(read_table(call.m, path).replace(array=True))
    loaded = Archive(name=path) if path.endswith(".npz") else Unknown(name=path)
    loaded.from_file = not call.m.files.gaps(call.m, path)
    return loaded


@SPEC.function("csv", "reader DictReader")
def _records(call: Call) -> Value:
    return Frame(read_table(call.m, path_in(call)).replace(array=True))


class RecordWriter(Value):
    """What `csv.writer` gives. Its file holds all the rows that it has been given."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.store = Store(parts=())

    def method(self, call: Call) -> Value:
        m, table = call.m, call.table(0) if call.name.startswith("writerow") else None
        if table and table.grain is None and table.rows is not NOWHERE:  # and so is no header
            m.put(self.store, "parts", (*self.store["parts"], table.replace(row_scope=0)))
            write_file(m, self.path, Frame(concat_rows(m, list(self.store["parts"]))))
        return NONE


SPEC.function("csv", "writer DictWriter")(lambda call: RecordWriter(path_in(call)))


@SPEC.function("scipy h5py", "loadmat File")
def _archive(call: Call) -> Value:
    archive = Archive()
    archive.from_file = True
    return archive


SPEC.function("pickle dill cloudpickle", "dumps")(lambda call: snapshot(call.arg(0) or NONE))


@SPEC.method(str, "write_bytes")
def _write_bytes(path: str, call: Call) -> Value:
    write_file(call.m, path, call.arg(0) or NONE)
    return NONE


@SPEC.function("joblib pickle dill cloudpickle _pickle json yaml sklearn", "dump")
@SPEC.function("torch", "save")
def _dump(call: Call) -> Value:
    keep_checkpoint(call.m)
    content = (call.arg(0, "value", "obj") or NONE).marked(call.m.control)
    write_file(call.m, path_in(call, 1), snapshot(content))
    return NONE


@SPEC.function("glob", "glob iglob")
def _glob(call: Call) -> Value:
    return _written_like(call, (call.arg(0, "pathname") or Value()).text())


@SPEC.method(str, "glob")
def _glob_folder(folder: str, call: Call) -> Value:
    return _written_like(call, os.path.join(folder, (call.arg(0) or Value()).text()))


def _written_like(call: Call, pattern: str) -> Value:
    """The disk may hold more matches than the program wrote."""
    paths = dict.fromkeys(write.file.path for write in call.m.files.written)
    found = fnmatch.filter(paths, os.path.normpath(pattern))
    return Seq(map(Const, found), exact=False) if found else call.unknown()


def write_rows(m: Machine, path: str, table: Table, *, append: bool) -> None:
    earlier = m.files.recall(m, path) if append else None
    if before := earlier and earlier.known_table():
        table = concat_rows(m, [before, table])
    write_file(m, path, Frame(table))


def write_file(m: Machine, path: str, value: Value) -> None:
    """Rows of unseen origin that are saved whole as `test.csv` take their side from that name."""
    m.files.write(m, path, value)
    file, table = m.files.ref(m, path), value.known_table()
    if file and table and len(table.rows.sources) == 1 and (side := side_named(file.name)):
        (source,) = table.rows.sources
        if source.round and source.opaque and not source.side:
            source.name, source.side = file.name, side

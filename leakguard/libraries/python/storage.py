"""Reading and writing tables, arrays and fitted objects."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Literal

from leakguard.interpreter import registry
from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.state import Machine
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Archive, Unknown, unknown_call
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Const, Value, constant
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.registry import any_method, frame_method, function, text_method
from leakguard.interpreter.tables import projection, windows
from leakguard.interpreter.tables.filtering import obscurely
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.settings.files import OpenFile

_PATH = ("filepath_or_buffer", "path", "source", "io", "file", "fname", "path_or_buf", "filename")
_WHOLE_TABLE = re.compile(r"\s*(?:select\s+\*\s+from\s+)?(\w+)[\s;]*", re.IGNORECASE)
_POLARS_OPTIONS = {"separator": "sep", "skip_rows": "skiprows", "new_columns": "names"}
registry.SAMPLE_READERS.update(["imread", "load_img", "load_image", "read_image", "dcmread"])


def _path(call: Call, place: int = 0) -> str:
    return (call.arg(place, *_PATH, "filepath", "f") or Value()).text()


def _plain(value: Value) -> object:
    if isinstance(value, Seq) and value.exact:
        items = [constant(item) for item in value.items]
        return UNSET if UNSET in items else items
    return constant(value)


def read_table(
    m: Machine,
    path: str,
    format: Literal["csv", "parquet"] | None = None,
    options: dict[str, object] | None = None,
) -> Table:
    written = m.files.read(m, path)
    table = written and written.table(m)
    if table:
        return table.but(array=False, within_row=False)
    source = m.files.source(m, path, format, options)
    if m.loop_starts and not is_known(path):
        source.round = tick()
    return Table.of(source)


@function("pandas polars dask cudf modin", "read_csv scan_csv read_table read_parquet scan_parquet")
@function(
    "pandas polars", "read_excel read_json read_feather read_hdf read_ipc read_stata read_sas"
)
@function("pandas", "read_pickle read_fwf read_spss read_orc")
def _read(call: Call) -> Value:
    options = {
        _POLARS_OPTIONS.get(name, name): _plain(value) for name, value in call.kwargs.items()
    }
    if call.loose:
        options["sep"] = UNSET
    elif len(call.args) > 1 and "csv" in call.name:
        options["sep"] = _plain(call.args[1])
    elif call.name == "read_table" and "delimiter" not in options:
        options.setdefault("sep", "\t")
    if options.get("has_header") is False:
        options["header"] = None
    format: Literal["csv", "parquet"] | None = None
    if call.name.endswith(("csv", "table", "parquet")):
        format = "parquet" if call.name.endswith("parquet") else "csv"
    table = read_table(call.m, _path(call), format, options)
    if {"nrows", "skiprows"} <= options.keys() or "chunksize" in options:
        table = obscurely(table)
    for option in ("names", "usecols", "dtype"):
        if value := call.given(None, option):
            table.mention(names_in(value)[0] if isinstance(value, Seq | Dict) else [])
    if isinstance(dates := call.given(None, "parse_dates"), Seq):
        times = {name: table.column(name).computed(form=Form.TIMES) for name in names_in(dates)[0]}
        table = table.assign(times)
    if (index := call.given(None, "index_col")) and not isinstance(constant(index), int):
        table = projection.dropped(
            windows.arranged(table, names_in(index)[0], "indexed", call.site), index
        )
    elif index and call.constant(None, "parse_dates") is True:
        table = windows.in_time(table, "the rows are indexed by a date", call.site)
    if wanted := call.given(None, "usecols", "columns"):
        by_name = isinstance(wanted, Seq) and all(
            isinstance(constant(i), str) for i in wanted.items
        )
        table = (
            projection.columns(call.m, table, wanted) if by_name and not index else table.unsure()
        )
    return Frame(table)


@function(
    "pandas polars", "read_sql read_sql_query read_sql_table read_database read_gbq read_html"
)
def _query(call: Call) -> Value:
    whole = _WHOLE_TABLE.fullmatch((call.arg(0, "sql", "table_name") or NONE).text())
    if whole and (written := call.m.files.read(call.m, f"table {whole[1]}")):
        return snapshot(written)
    source = call.m.files.source(call.m, f"\0query {_path(call)}\0")
    return Frame(Table.of(source))


any_method("to_dataframe toPandas fetch_pandas_all")(lambda rows, call: Frame(Table.of(Source())))


@function("numpy scipy", "loadtxt genfromtxt load_npz fromfile")
def _read_array(call: Call) -> Value:
    return Frame(read_table(call.m, _path(call)).but(array=True))


@function("numpy torch joblib pickle dill cloudpickle _pickle sklearn", "load loads")
def load(call: Call) -> Value:
    path = _path(call)
    if written := call.m.files.read(call.m, path):
        return snapshot(written)
    if path.endswith(".npy"):
        return Frame(Table.of(call.m.files.source(call.m, path)).but(array=True))
    return Archive(name=path) if path.endswith(".npz") else Unknown(name=path)


function("scipy h5py", "loadmat File")(lambda call: Archive())


@frame_method("to_csv to_parquet to_pickle to_feather to_excel to_hdf to_json")
@frame_method("write_csv write_parquet write_ipc sink_csv sink_parquet")
def _write(frame: Frame, call: Call) -> Value:
    table = frame.now
    if columns := call.given(None, "columns"):
        table = projection.columns(call.m, table, columns)
    if call.given(0, *_PATH):
        call.m.files.write(call.m, _path(call), Frame(table))
    return NONE


@function("numpy scipy", "save savetxt save_npz savez savez_compressed")
def _write_array(call: Call) -> Value:
    path = _path(call)
    ending = {"save": ".npy", "savetxt": ""}.get(call.name, ".npz")
    ending = "" if isinstance(call.arg(0), OpenFile) else ending
    content = (
        Dict(call.kwargs.items()) if "savez" in call.name else call.arg(1, "arr", "X", "matrix")
    )
    call.m.files.write(call.m, path.removesuffix(ending) + ending, snapshot(content or NONE))
    return NONE


function("pickle dill cloudpickle", "dumps")(lambda call: snapshot(call.arg(0) or NONE))


@text_method("write_bytes")
def _write_bytes(path: str, call: Call) -> Value:
    call.m.files.write(call.m, path, call.arg(0) or NONE)
    return NONE


@frame_method("to_sql")
def _write_table(frame: Frame, call: Call) -> Value:
    call.m.files.write(call.m, f"table {(call.arg(0, 'name') or NONE).text()}", Frame(frame.now))
    return NONE


@function("joblib pickle dill cloudpickle _pickle json yaml sklearn", "dump")
@function("torch", "save")
def _dump(call: Call) -> Value:
    keep_checkpoint(call.m)
    content = (call.arg(0, "value", "obj") or NONE).marked(call.m.control)
    call.m.files.write(call.m, _path(call, 1), snapshot(content))
    return NONE


@function("glob", "glob iglob")
def _glob(call: Call) -> Value:
    return _written_like(call, (call.arg(0, "pathname") or Value()).text())


@text_method("glob")
def _glob_folder(folder: str, call: Call) -> Value:
    return _written_like(call, os.path.join(folder, (call.arg(0) or Value()).text()))


def _written_like(call: Call, pattern: str) -> Value:
    """The disk may hold more matches than the program wrote."""
    paths = dict.fromkeys(file.path for file, _ in call.m.files.written)
    found = fnmatch.filter(paths, os.path.normpath(pattern))
    return Seq(map(Const, found), exact=False) if found else unknown_call(call)


@function("mlflow", "log_model save_model")
def _log_model(call: Call) -> Value:
    model = call.arg(0, "sk_model", "xgb_model", "lgb_model", "cb_model", "model") or NONE
    name = (call.arg(1, "artifact_path", "name", "path") or Value()).text()
    call.m.files.write(call.m, _model_file(name), snapshot(model))
    return Unknown()


@function("mlflow", "load_model")
def _load_model(call: Call) -> Value:
    written = call.m.files.read(call.m, _model_file((call.arg(0, "model_uri") or Value()).text()))
    return snapshot(written) if written else Unknown()


def _model_file(uri: str) -> str:
    """Runs differ in their ids, and keep a model under the same name."""
    return f"mlflow model {os.path.basename(uri)}"

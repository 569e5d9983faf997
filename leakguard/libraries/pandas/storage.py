"""pandas: reading and writing tables."""

from __future__ import annotations

from typing import Literal

from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.file_refs import ReadOptions
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Value, constant
from leakguard.interpreter.tables import projection, windows
from leakguard.interpreter.tables.filtering import unknown_rows
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.python.storage import PATH_ARGUMENTS, path_in, read_table, write_rows


def _plain(value: Value) -> object:
    if isinstance(value, Seq) and value.exact:
        items = [constant(item) for item in value.items]
        return UNSET if UNSET in items else items
    return constant(value)


@SPEC.function("pandas dask cudf modin", "read_csv read_table read_parquet")
@SPEC.function("pandas", "read_excel read_json read_feather read_hdf read_stata read_sas")
@SPEC.function("pandas", "read_pickle read_fwf read_spss read_orc read_xml")
def _read(call: Call) -> Value:
    return in_dialect(read_frame(call), SPEC.name)


def read_frame(call: Call) -> Value:
    options = {name: _plain(value) for name, value in call.kwargs.items()}
    if call.has_unknown_arguments:
        options["sep"] = UNSET
    elif len(call.args) > 1 and "csv" in call.name:
        options["sep"] = _plain(call.args[1])
    elif call.name == "read_table" and "delimiter" not in options:
        options.setdefault("sep", "\t")
    format: Literal["csv", "parquet"] | None = None
    if call.name.endswith(("csv", "table", "parquet")):
        format = "parquet" if call.name.endswith("parquet") else "csv"
    table = read_table(call.m, path_in(call), format, read_options(options))
    if {"nrows", "skiprows"} <= options.keys() or {"chunksize", "filters"} & options.keys():
        table = unknown_rows(call.m, table)
    return Frame(with_read_options(call, table))


def read_options(given: dict[str, object]) -> ReadOptions:
    index, dates = given.get("index_col"), given.get("parse_dates", [])
    keys = index if isinstance(index, list) else [] if index is None or index is False else [index]
    named = tuple(key for key in keys if isinstance(key, int | str))
    parts = [given.get(name) for name in ("sheet_name", "key", "skiprows")]
    return ReadOptions(
        given,
        part=repr(parts) if any(part is not None for part in parts) else "",
        header_is_set="header" in given,
        index_columns=named if len(named) == len(keys) else None,
        shifts_places=bool(given.keys() & {"index_col", "usecols"}),
        dates=tuple(dates) if isinstance(dates, list) else None,
        own_date_format=bool(given.keys() & {"dayfirst", "date_format", "date_parser"}),
        converts="converters" in given,
    )


def with_read_options(call: Call, table: Table) -> Table:
    """The columns that a reader parses as dates, makes its index, or keeps."""
    for option in ("names", "usecols", "dtype"):
        if value := call.given(None, option):
            table.mention(names_in(value)[0] if isinstance(value, Seq | Dict) else [])
    if isinstance(dates := call.given(None, "parse_dates"), Seq):
        times = {name: table.column(name).computed(form=Form.TIMES) for name in names_in(dates)[0]}
        table = table.assign(times)
    if (index := call.given(None, "index_col")) and not isinstance(constant(index), int):
        table = projection.dropped(
            windows.ordered_by(table, names_in(index)[0], "indexed", call.site), index
        )
    elif index and call.constant(None, "parse_dates") is True:
        table = windows.in_time(table, "the rows are indexed by a date", call.site)
    if wanted := call.given(None, "usecols", "columns"):
        by_name = isinstance(wanted, Seq) and all(
            isinstance(constant(i), str) for i in wanted.items
        )
        table = (
            projection.columns(call.m, table, wanted)
            if by_name and not index
            else table.uncertain()
        )
    return table


@SPEC.function("pandas", "read_html")
def _read_page(call: Call) -> Value:
    return Frame(Table.of(call.m.files.source(call.m, f"\0page {path_in(call)}\0")))


@SPEC.method(Frame, "to_csv to_parquet to_pickle to_feather to_excel to_hdf to_json")
def write_frame(frame: Frame, call: Call) -> Value:
    table = frame.now
    if columns := call.given(None, "columns"):
        table = projection.columns(call.m, table, columns)
    if call.given(0, *PATH_ARGUMENTS):
        write_rows(call.m, path_in(call), table, append=call.constant(None, "mode") == "a")
    return NONE


SPEC.method(Value, "to_dataframe toPandas fetch_pandas_all")(
    lambda rows, call: Frame(Table.of(Source(site=call.site)))
)

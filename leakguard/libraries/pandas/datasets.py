"""Frames that libraries generate or download."""

from __future__ import annotations

from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.random import SOURCES_BY_SIZE
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.pandas.times import DateRange


@SPEC.function("seaborn", "load_dataset")
def _seaborn_data(call: Call) -> Value:
    name = (call.arg(0) or NONE).text()
    return Frame(Table.of(call.m.files.sources.setdefault(name, Source(name, call.site))))


@SPEC.function("yfinance fix_yahoo_finance", "download history")
@SPEC.function("pandas_datareader", "DataReader get_data_yahoo get_data_stooq")
@SPEC.function("quandl nasdaqdatalink", "get")
def _prices(call: Call) -> Value:
    key = " ".join(value.text() for value in call.values())
    table = Table.of(call.m.files.sources.setdefault(key, Source(site=call.site)))
    return Frame(windows.in_time(table, "the rows are downloaded prices", call.site))


@SPEC.function("yfinance", "Ticker")
def _ticker(call: Call) -> Value:
    return Library("yfinance.Ticker")


@SPEC.function("pandas", "date_range period_range")
def _dates(call: Call) -> Value:
    size = call.arg(2, "periods")
    source = SOURCES_BY_SIZE.setdefault(call.m, size.text(), Source()) if size else Source()
    table = Table.of(source).collapsed().computed(form=Form.TIMES)
    return DateRange(table, call.constant(3, "freq", default="D"))


@SPEC.function("pyarrow", "parquet.read_table")
def _read_arrow(call: Call) -> Value:
    call.name = "read_parquet"
    return read_frame(call)

"""Data that libraries generate, bundle or download."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.registry import function
from leakguard.interpreter.tables import windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.random import is_skewed
from leakguard.model.events import Basis, Evidence

_LABEL = "target"


def _features_and_labels(source: Source) -> tuple[Frame, Frame]:
    table = Table.of(source)
    return Frame(table.drop([_LABEL]).but(array=True)), Frame(
        table.select([_LABEL]).but(array=True)
    )


@function(
    "sklearn",
    "make_classification make_regression make_blobs make_moons make_circles make_friedman1 "
    "make_friedman2 make_friedman3 make_hastie_10_2 make_multilabel_classification "
    "make_gaussian_quantiles make_s_curve make_swiss_roll",
)
def _generated(call: Call) -> Value:
    source = Source()
    weights = call.arg(None, "weights")
    shares = [constant(item) for item in weights.items] if isinstance(weights, Seq) else []
    if shares and all(isinstance(share, int | float) for share in shares) and is_skewed(shares):
        source.imbalance = Evidence(Basis.CODE, f"`weights` is {shares}", None, call.site)
    parts: list[Value] = [*_features_and_labels(source)]
    extra = call.constant(None, "coef", "return_centers") is True
    return Seq([*parts, Unknown()] if extra else parts, fixed=True)


@function(
    "sklearn",
    "load_iris load_wine load_digits load_diabetes load_breast_cancer load_boston load_linnerud "
    "load_files fetch_california_housing fetch_covtype fetch_kddcup99 fetch_openml fetch_rcv1 "
    "fetch_20newsgroups fetch_20newsgroups_vectorized fetch_olivetti_faces fetch_lfw_people",
)
def _bundled(call: Call) -> Value:
    named = [call.kwargs[key] for key in ("name", "data_id", "subset") if key in call.kwargs]
    name = " ".join([call.name, *(value.text() for value in (*call.args, *named))])
    source = call.m.files.sources.setdefault(name, Source(name))
    features, labels = _features_and_labels(source)
    if call.constant(None, "as_frame") is True or call.name == "fetch_openml":
        features = Frame(features.now.but(array=False))
    if call.constant(None, "return_X_y") is True:
        return Seq([features, labels], fixed=True)
    entries = {
        "data": features,
        "images": features,
        "target": labels,
        "frame": Frame(Table.of(source)),
    }
    return Dict(entries.items(), exact=False)


@function("keras", "load_data")
def _keras_data(call: Call) -> Value:
    return Seq((Seq(_features_and_labels(Source()), fixed=True) for _ in range(2)), fixed=True)


@function("seaborn", "load_dataset")
def _seaborn_data(call: Call) -> Value:
    name = (call.arg(0) or NONE).text()
    return Frame(Table.of(call.m.files.sources.setdefault(name, Source(name))))


@function("yfinance fix_yahoo_finance", "download history")
@function("pandas_datareader", "DataReader get_data_yahoo get_data_stooq")
@function("quandl nasdaqdatalink", "get")
def _prices(call: Call) -> Value:
    key = " ".join(value.text() for value in call.values())
    table = Table.of(call.m.files.sources.setdefault(key, Source()))
    return Frame(windows.in_time(table, "the rows are downloaded prices", call.site))


@function("yfinance", "Ticker")
def _ticker(call: Call) -> Value:
    return Library("yfinance.Ticker")


@function("pandas", "date_range period_range")
def _dates(call: Call) -> Value:
    size = call.arg(2, "periods")
    source = call.m.memory.setdefault(("rows", size.text()), Source()) if size else Source()
    table = Table.of(source).collapsed().computed(form=Form.TIMES)
    return Frame(table)

"""A leak that goes into a handler of numpy, pandas or polars comes out as a finding or a gap.

Each handler is tried under its first name. A new one that rightly drops its input is listed here.
"""

from pathlib import Path

import pytest

import leakguard
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries import specs

PROGRAM = """
import numpy, pandas, polars, scipy, pywt, statsmodels
df = {library}.read_csv("a.csv")
mean = df["b"].mean()
centred = df["b"] - mean
df["z"] = {expression}
X_train, X_test, y_train, y_test = train_test_split(df[["z"]], df["y"])
print(Ridge().fit(X_train, y_train).score(X_test, y_test))
"""
# They give no column of the data's values: groups, positions, an expression, a file or nothing.
GIVE_NO_VALUES = """
    corr group_by group_by_dynamic groupby info insert resample rolling update
    to_csv to_sql write_csv write_database quandl.get statsmodels.seasonal_decompose
    numpy.corrcoef numpy.datetime64 numpy.default_rng numpy.loadtxt numpy.rand numpy.save
    numpy.split numpy.timedelta64 numpy.vectorize numpy.where numpy.zeros
    pandas.Day pandas.FixedForwardWindowIndexer pandas.col pandas.now pandas.read_html
    pandas.read_pickle
    polars.col polars.date polars.duration polars.lit polars.mean polars.mean_horizontal
    polars.read_csv
"""
# Their other arguments are shapes, types and settings, or go to a function that is followed.
TAKE_NO_OTHER_VALUES = """
    align apply copy factorize flatten items iter_rows iterrows pipe to_dict
    numpy.arange pandas.NamedAgg statsmodels.hpfilter
"""


def calls():
    for spec in specs():
        if spec.name not in ("numpy", "pandas", "polars"):
            continue
        library = "polars" if spec.name == "polars" else "pandas"
        for name in first_names(spec.functions):
            yield library, name, "data", f"{name}(centred, centred)"
            yield library, name, "option", f"{name}(df['a'], df['c'], option=mean)"
        methods = {name: own for (kind, name), own in spec.methods.items() if kind is Frame}
        for name in first_names(methods):
            yield library, name, "data", f"centred.{name}(centred)"
            yield library, name, "option", f"df['a'].{name}(df['c'], option=mean)"


def first_names(handlers):
    names = {handler: name for name, handler in reversed(handlers.items())}
    return sorted(name for name in names.values() if name.replace(".", "").isidentifier())


@pytest.fixture(scope="module")
def silent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handlers")
    cases = dict(enumerate(calls()))
    for number, (library, _, _, expression) in cases.items():
        (folder / f"{number}.py").write_text(PROGRAM.format(library=library, expression=expression))
    for finding in leakguard.check(folder, extend_select=["LG003"], cache=False):
        assert finding.code != "LG001", finding.message
        cases.pop(int(Path(finding.statement.filename).stem), None)
    return {(name, place) for _, name, place, _ in cases.values()}


def test_a_leak_in_the_data_comes_out(silent):
    assert {name for name, place in silent if place == "data"} == set(GIVE_NO_VALUES.split())


def test_a_leak_in_any_other_argument_comes_out(silent):
    names = {name for name, place in silent if place == "option"} - set(GIVE_NO_VALUES.split())
    assert names == set(TAKE_NO_OTHER_VALUES.split())

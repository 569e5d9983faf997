"""What the analyzer believes of each window, shift and fill is what the library does.

One row's value is changed. If that row's own output moves, the feature gives a label away. If an
earlier row's output moves, it looks ahead.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leakguard

pl = pytest.importorskip("polars")

PANDAS = """
    df.v.shift()
    df.v.shift(0)
    df.v.shift(-2)
    df.shift(1)["v"]
    df[["v"]].shift(1, None, 0)["v"]
    df.v.diff()
    df.v.diff(-1)
    df.v.pct_change()
    df.v.cumsum()
    df.v.cumprod()
    df.v.cummax()
    df.v.cumsum().shift()
    df.v.cumsum() - df.v
    df.v.cumsum() + df.v
    df.v.cumprod() / df.v
    df.v.cumprod() - df.v
    df.v[::-1].cumsum()[::-1]
    np.cumsum(df.v)
    np.roll(df.v, 1)
    np.roll(df.v.to_numpy(), -2)
    np.diff(df.v, append=0)
    np.gradient(df.v)
    np.cumsum(df.v) - df.v
    df.groupby("g").v.cumsum()
    df.groupby("g").v.cumsum().sub(df.v)
    df.groupby("g").v.transform(lambda s: s.cumsum() - s)
    df.groupby("g").shift()["v"]
    df.v.rolling(3).mean()
    df.v.rolling(3).sum() - df.v
    df.v.rolling(3).mean() - df.v
    df.v.rolling(3, 1, True).mean()
    df.v.rolling(3, closed="left").mean()
    df.v.rolling(3, closed="neither", min_periods=1).mean()
    df.v.rolling(3, closed="both").mean()
    df.v.rolling(3, 1, False, None, None, "left").mean()
    df.rolling(3, closed="left")["v"].mean()
    df[["v", "g"]].rolling(3, closed="left").mean()["v"]
    df.shift(1).rolling(3)["v"].mean()
    df.v.rolling(pd.api.indexers.FixedForwardWindowIndexer(window_size=3)).mean()
    df.v.expanding().mean()
    df.v.expanding().sum() - df.v
    df.v.ewm(span=3).mean()
    df.v.ewm(span=3).mean().shift()
"""
PANDAS_FILLS = """
    df.v.ffill()
    df.v.bfill()
    df.groupby("g").v.bfill()
    df.v.interpolate()
    df.v.interpolate("nearest")
    df.v.interpolate("zero")
"""
POLARS = """
    v.shift()
    v.shift(-1)
    v.diff(-1)
    v.pct_change()
    v.cum_sum()
    v.cum_sum() - v
    v.cum_prod()
    v.cum_max()
    v.cum_sum(reverse=True)
    v.reverse().cum_sum().reverse()
    (v.cum_sum() - v).over("g")
    v.shift().over("g", order_by="date")
    v.shift().over("g", order_by="date", descending=True)
    v.rolling_var(3, center=True)
    v.rolling_quantile(1.0, window_size=3)
    v.rolling_skew(4)
    v.rolling_map(sum, 3)
    v.rolling_sum(3) - v
    v.shift().rolling_mean(3)
    v.ewm_std(span=3)
"""
POLARS_BY_TIME = """
    v.rolling_mean_by("date", "3d")
    v.rolling_max_by("date", "3d", closed="left")
    v.rolling_sum_by("date", "3d", closed="none")
"""
POLARS_SORTED = """
    v.ewm_mean_by("date", half_life="2d")
    v.mean().rolling("date", period="3d")
    v.mean().rolling("date", period="3d", closed="left")
    v.sum().rolling("date", period="3d", offset="0d")
"""
POLARS_FILLS = """
    v.forward_fill()
    v.backward_fill()
    v.fill_null(strategy="forward")
    v.fill_null(None, "backward")
    v.interpolate()
"""
STEPS = {
    "pd": """
df = df.sort_values("date", ascending=not {down})
df["feature"] = {expression}
df = df.sort_values("date")
""",
    "pl": """
v = pl.col("v")
df = df.sort("date", descending={down}).with_columns(feature={expression}).sort("date")
""",
}
PROGRAM = """
import numpy as np, pandas as pd, polars as pl
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
df = {library}.read_csv("days.csv")
{steps}
print(cross_val_score(Ridge(), df[["feature"]], df["{label}"], cv=TimeSeriesSplit()))
"""
CASES = [
    (library, expression.strip(), down, gaps)
    for library, expressions, orders, gaps in (
        ("pd", PANDAS, (False, True), False),
        ("pd", PANDAS_FILLS, (False, True), True),
        ("pl", POLARS + POLARS_BY_TIME.lstrip("\n"), (False, True), False),
        ("pl", POLARS_SORTED, (False,), False),
        ("pl", POLARS_FILLS, (False, True), True),
    )
    for expression in expressions.strip().splitlines()
    for down in orders
]
ROW = 8


def steps(case):
    library, expression, down, _ = case
    return STEPS[library].format(expression=expression, down=down)


def feature(case, change):
    values = np.random.default_rng(0).uniform(1, 2, 17)
    values[ROW] += change
    if case[3]:
        values[[ROW - 4, ROW - 2, ROW - 1, ROW + 1, ROW + 2, ROW + 4]] = np.nan
    days = pd.date_range("2020-01-01", periods=17).to_numpy()
    columns = {"date": days, "g": np.arange(17) % 2, "v": values}
    df = pd.DataFrame(columns) if case[0] == "pd" else pl.DataFrame(columns, nan_to_null=True)
    names = {"np": np, "pd": pd, "pl": pl, "df": df}
    exec(steps(case), names)
    return names["df"]["feature"].to_numpy()


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    for number, case in enumerate(CASES):
        for label in ("v", "other"):
            program = PROGRAM.format(library=case[0], steps=steps(case), label=label)
            (folder / f"{label}_{number}.py").write_text(program)
    findings = leakguard.check(folder, cache=False)
    return {(Path(finding.statement.filename).stem, finding.code) for finding in findings}


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c[1]}{', newest first' * c[2]}")
def test_the_analyzer_knows_which_rows_are_read(case, found):
    moved = ~np.isclose(feature(case, 0), feature(case, 5), equal_nan=True)
    number = CASES.index(case)
    assert moved.any()
    assert ((f"other_{number}", "LG302") in found) == moved[:ROW].any()
    assert ((f"v_{number}", "LG301") in found) == moved[ROW]

"""Dates that are sorted while they are still text are not in time order."""

import pandas as pd
import pytest

import leakguard

PROGRAM = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
df = pd.read_csv("sales.csv"{options})
{conversion}
df = df.sort_values("date")
Xa, Xb, ya, yb = train_test_split(df[["price"]], df["sold"], shuffle=False)
print(Ridge().fit(Xa, ya).score(Xb, yb))
"""
PARSED = ', parse_dates=["date"]'


@pytest.mark.parametrize(
    ("spelling", "options", "conversion", "expected"),
    [
        ("%m/%d/%Y", "", "", ["LG201"]),
        ("%d/%m/%Y", PARSED, "", ["LG201"]),
        ("%m/%d/%Y", PARSED, "", []),
        ("%d/%m/%Y", f"{PARSED}, dayfirst=True", "", []),
        ("%m/%d/%Y", "", 'df["date"] = pd.to_datetime(df["date"])', []),
        ("%m/%d/%Y", "", 'df["date"] = df["date"].astype("datetime64[ns]")', []),
        ("%Y-%m-%d", "", "", []),
        ("%Y/%m/%d", "", "", []),
    ],
)
def test_a_cut_after_a_sort_by_date(tmp_path, spelling, options, conversion, expected):
    days = pd.date_range("2021-10-03", periods=400).strftime(spelling)
    sales = pd.DataFrame({"date": days, "price": range(400), "sold": [3.5, 1, 2, 7] * 100})
    sales.to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "train.py").write_text(PROGRAM.format(options=options, conversion=conversion))
    assert [finding.code for finding in leakguard.check(tmp_path, cache=False)] == expected

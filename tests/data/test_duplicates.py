"""LG208 from a data file: copies of rows, but not rows that are equal by chance."""

import numpy as np
import pandas as pd
import pytest

import leakguard

ROWS = 500
SCRIPT = """\
import pandas as pd
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

df = pd.read_csv("d.csv")
{code}
X, y = df.drop(columns=["number", "kind"]), df["kind"]
X_train, X_test, y_train, y_test = train_test_split(X, y)
print(GridSearchCV(SVC(), {{}}).fit(X_train, y_train).score(X_test, y_test))
"""
chance = np.random.default_rng(0)
KIND = chance.integers(0, 2, ROWS)
MEASURES = pd.DataFrame(chance.normal(size=(ROWS, 3)).round(2), columns=list("abc")).assign(
    kind=KIND
)
NOTES = pd.DataFrame({"note": [f"note {number}" for number in range(ROWS)], "kind": KIND})


def copied(table, count=100):
    return pd.concat([table, table.head(count)])


def coarse(values, columns):
    return pd.DataFrame(chance.integers(0, values, (ROWS, columns))).assign(kind=KIND)


@pytest.fixture
def check(tmp_path):
    def check(table, code=""):
        table.assign(number=chance.permutation(len(table))).to_csv(tmp_path / "d.csv", index=False)
        (tmp_path / "leakguard.toml").touch()
        (tmp_path / "main.py").write_text(SCRIPT.format(code=code))
        return leakguard.check(tmp_path, select=["LG208"], cache=False)

    return check


def test_copies_are_reported_once_at_the_outer_split(check):
    [finding] = check(copied(MEASURES))
    assert (finding.span.row, finding.severity) == (8, "warning")
    assert finding.evidence == (
        "200 of 600 rows in d.csv equal another row in 3 columns and the label",
    )


@pytest.mark.parametrize("table", [copied(NOTES), copied(coarse(5, 12))], ids=["text", "answers"])
def test_other_kinds_of_rows_can_be_copies(check, table):
    assert check(table)


@pytest.mark.parametrize(
    "table",
    [
        copied(MEASURES, 5),
        coarse(3, 1),
        coarse(3, 4),
        coarse(2, 11),
        coarse(40, 2),
        pd.concat([MEASURES, MEASURES.head(100) * 0]),
        pd.concat([MEASURES, MEASURES.assign(kind=1 - KIND)]),
    ],
    ids=["a few", "one", "four", "flags", "two", "blank rows", "other labels"],
)
def test_chance_repeats_are_none(check, table):
    assert check(table) == []


@pytest.mark.parametrize(
    "code",
    [
        'df = df.drop_duplicates(["a", "b", "c"])',
        'df.drop_duplicates(subset=["a", "b"], inplace=True)',
        'df = df[~df.duplicated(["a", "b", "c"])]',
        'df = df.drop(df[df.duplicated(["a", "b"])].index)',
        "df = df.sample(50)",
        'df["serial"] = df["number"]',
        'df["before"] = df["a"].shift(1)',
    ],
)
def test_copies_that_the_program_removes_or_tells_apart_are_none(check, code):
    assert check(copied(MEASURES), code) == []


@pytest.mark.parametrize(("code", "found"), [("", True), ("df = df[~df.duplicated()]", False)])
def test_whole_rows_count_where_the_features_cannot_be_told(tmp_path, check, code, found):
    check(MEASURES)
    copied(MEASURES.assign(number=range(ROWS))).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "main.py").write_text(
        SCRIPT.format(code=f'{code}\ndf = df.select_dtypes("number")')
    )
    assert bool(leakguard.check(tmp_path, select=["LG208"], cache=False)) is found


def test_a_result_that_is_thrown_away_removes_nothing(check):
    assert check(copied(MEASURES), 'df.drop_duplicates(["a", "b", "c"])')

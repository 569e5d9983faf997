"""LG304 from a data file: which columns are accused, and only where they reach the model."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import leakguard

ROWS = 600
SCRIPT = """\
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

df = pd.read_csv("d.csv"{options})
model = LogisticRegression()
{code}
print(cross_val_score(model, X, y, scoring="roc_auc"))
"""
EVERYTHING = 'X, y = df.drop(columns="left"), df["left"]'

chance = np.random.default_rng(0)
HONEST = pd.DataFrame(chance.normal(size=(ROWS, 4)).round(3), columns=list("abcd"))
LEFT = (HONEST["a"] + chance.normal(0, 2, ROWS) > 1.5).astype(int)
AMOUNT = pd.Series(chance.lognormal(3, 1, ROWS).round(2))
STRAY = chance.random(ROWS) < 0.01
MEMBERS = HONEST.assign(left=LEFT, reason=np.where(LEFT, "too dear", None))
STATE = pd.Series(np.cumsum(chance.random(ROWS) < 0.03) % 2)
WALK = pd.Series(100 + chance.normal(size=ROWS).cumsum())


@pytest.fixture
def check(tmp_path):
    def check(table, code=EVERYTHING, options="", declare="", **settings):
        if table is not None:
            table.to_csv(tmp_path / "d.csv", index=False)
        (tmp_path / "leakguard.toml").write_text(f"[data]\n{declare}")
        (tmp_path / "main.py").write_text(SCRIPT.format(code=code, options=options))
        return leakguard.check(tmp_path, select=["LG30"], cache=False, **settings)

    return check


def with_column(values, label=LEFT):
    return HONEST.assign(it=values, left=label)


def bundled(load, label=lambda target: target):
    frame = load(as_frame=True).frame
    return frame.assign(left=label(frame.pop("target")))


GIVEAWAYS = {
    "a recoding": with_column(LEFT.map({0: "active", 1: "closed"})),
    "a flag with a few mistakes": with_column(LEFT ^ STRAY),
    "a date that only leavers have": with_column(("day " + AMOUNT.astype(str)).where(LEFT == 1)),
    "a fee that leavers pay": with_column(AMOUNT * LEFT),
    "a fee that most leavers pay": with_column(AMOUNT * LEFT * (HONEST["b"] < 0.4)),
    "the amount that the label is cut from": with_column(AMOUNT, (AMOUNT > 30).astype(int)),
    "a row number": with_column(np.arange(ROWS), np.sort(LEFT)),
    "another model's output": with_column(abs(LEFT - AMOUNT / 1e4)),
    "a logarithm": with_column(np.log(AMOUNT).round(3), AMOUNT),
}
SOUND = {
    "weak columns": with_column(AMOUNT),
    "iris": bundled(datasets.load_iris),
    "one iris against the others": bundled(datasets.load_iris, lambda target: target == 0),
    "tumours": bundled(datasets.load_breast_cancer),
    "a measurement far apart in two classes": with_column(9 * LEFT + chance.normal(size=ROWS)),
    "a state's last value": with_column(STATE.shift(), STATE),
    "a series' last value": with_column(WALK.shift(), WALK),
    "a total that grows with the day": with_column(np.arange(ROWS), AMOUNT.cumsum()),
    "a name for each row": with_column("person " + HONEST.index.astype(str)),
}


@pytest.mark.parametrize("name", GIVEAWAYS)
def test_a_giveaway_is_named(check, name):
    [finding] = check(GIVEAWAYS[name])
    assert (finding.code, finding.severity) == ("LG304", "warning")
    assert finding.message == "LogisticRegression is given `it`, which alone tells the label"


@pytest.mark.parametrize("name", SOUND)
def test_an_honest_column_is_left_alone(check, name):
    assert check(SOUND[name]) == []


def test_the_evidence_has_shares_and_no_cell(check):
    [finding] = check(MEMBERS.assign(a=0, b=0, c=0, d=0))
    assert finding.evidence == (
        "`reason` alone predicts `left` in d.csv with 100% fewer errors than always answering no; "
        "the next best column gives 0%",
    )
    assert "too dear" not in repr(finding)


def piped(columns):
    return f"{EVERYTHING}\nmodel = make_pipeline(make_column_transformer({columns}), model)"


@pytest.mark.parametrize(
    "code",
    [
        'X, y = df[["a", "reason"]], df["left"]',
        'df["told"] = df["reason"].notna()\nX, y = df[["a", "told"]], df["left"] == 1',
        f'df = df.rename(columns={{"reason": "why"}})\n{EVERYTHING}',
        f'df["a"] = df["a"] * 2\ndf = pd.get_dummies(df)\n{EVERYTHING}',
        piped('("passthrough", ["reason"])'),
    ],
)
def test_a_giveaway_is_followed_to_the_model(check, code):
    assert [finding.code for finding in check(MEMBERS, code)] == ["LG304"]


@pytest.mark.parametrize(
    "code",
    [
        'X, y = df[["a", "b"]], df["left"]',
        f'del df["reason"]\n{EVERYTHING}',
        f'df = df.set_index("reason")\n{EVERYTHING}',
        f'df = df.select_dtypes("number")\n{EVERYTHING}',
        f'df["reason"] = df["reason"].shift(1)\n{EVERYTHING}',
        "df.columns = df.columns.str.upper()\n"
        'X, y = df.drop(columns=["LEFT", "REASON"]), df["LEFT"]',
        'X, y = df.drop(columns="left"), df["left"].shift(-1)',
        'X, y = df.drop(columns="left")[:-1], df["left"][1:]',
        piped('("passthrough", ["a", "b"])'),
        piped('("passthrough", make_column_selector(dtype_include="number"))'),
    ],
)
def test_a_giveaway_that_does_not_reach_the_model_is_none(check, code):
    assert check(MEMBERS, code) == []


@pytest.mark.parametrize("options", [", index_col=5", ', index_col="reason"'])
def test_the_index_is_no_feature(check, options):
    assert check(MEMBERS, options=options) == []


def test_the_label_among_the_features_is_reported_alone(check):
    assert [finding.code for finding in check(MEMBERS, 'X, y = df, df["left"]')] == ["LG301"]


def test_a_column_can_be_vouched_for(check):
    assert check(MEMBERS, declare='before-outcome = ["reason"]') == []


def test_no_data_reads_no_file(check, tmp_path):
    assert check(MEMBERS)
    (tmp_path / "leakguard.toml").write_text("read-data = false")
    assert leakguard.check(tmp_path, select=["LG30"], cache=False) == []


def test_a_cached_verdict_follows_the_file(check, tmp_path):
    check(MEMBERS)
    assert leakguard.check(tmp_path, select=["LG30"])
    MEMBERS.drop(columns="reason").to_csv(tmp_path / "d.csv", index=False)
    assert leakguard.check(tmp_path, select=["LG30"]) == []


def test_an_ignored_file_shows_what_to_declare(check, tmp_path):
    (tmp_path / ".gitignore").write_text("*.csv")
    assert 'declare `after-outcome = ["reason"]`' in check(MEMBERS)[0].evidence[1]


@pytest.mark.parametrize(
    ("code", "found"),
    [
        (EVERYTHING, True),
        ('df["rate"] = df["fee"] / df["a"]\nX, y = df[["rate", "b"]], df["left"]', True),
        ('X, y = df.drop(columns=["left", "fee"]), df["left"]', False),
        ('X, y = df[["a", "b"]], df["left"]', False),
    ],
)
def test_a_declaration_needs_no_file_and_is_an_error(check, code, found):
    findings = check(None, code, declare='after-outcome = ["fee", "left"]')
    assert [(f.code, f.severity, f.evidence) for f in findings] == found * [
        ("LG304", "error", ("`fee` is declared `after-outcome`",))
    ]


@pytest.mark.parametrize(("part", "found"), [(":-1", True), ("1:-1", True), (":-2", False)])
@pytest.mark.parametrize("label", ["df.iloc[:, -1]", 'df["left"]'])
def test_columns_can_be_taken_by_place(check, part, label, found):
    findings = check(GIVEAWAYS["a recoding"], f"X, y = df.iloc[:, {part}], {label}")
    assert [finding.code for finding in findings] == found * ["LG304"]

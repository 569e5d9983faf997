"""A check that holds only on a guess is not decided, and its twin without the guess passes."""

import pytest

from tests.cli.test_explain import audit_of

PROGRAM = """
import pandas as pd, settings
from xgboost import XGBRegressor
df = pd.read_csv("houses.csv")
columns, params = ["area", "rooms"], {{}}
train, test = train_test_split(df)
{change}
scaler = StandardScaler().fit(train[columns])
X_train, X_test = scaler.transform(train[columns]), scaler.transform(test[columns])
model = XGBRegressor(**params).fit(X_train, train["price"], eval_set=[(X_test, test["price"])])
print(model.score(X_test, test["price"]))
"""
ROWS = {"separate rows", "preprocessing"}
SLICES = "train, test = df[:{}], df[{}:]"
MASKS = "train, test = df[df.city.isin({})], df[df.city.isin({})]"
SEEDS = """
train, _ = train_test_split(df, random_state={0})
_, test = train_test_split(df, random_state={0})
"""
CASES = [
    (SLICES.format("settings.end", "settings.start"), SLICES.format(*["settings.end"] * 2), ROWS),
    (SLICES.format(800, -200), SLICES.format(800, 900), ROWS),
    (MASKS.format("settings.old", "settings.new"), MASKS.format(["Oslo"], ["Bern"]), ROWS),
    (SEEDS.format("settings.seed"), SEEDS.format(7), ROWS),
    (SEEDS.format("settings.seed"), "train, test = train_test_split(df, random_state=seed)", ROWS),
    ("columns = settings.features", "columns = df.columns.drop('price')", {"label among features"}),
    ("columns = ['area', settings.extra]", "columns = ['area']", {"label among features"}),
    ("params = settings.params", "params = {'max_depth': settings.depth}", {"tuning and stopping"}),
]


def checks(audit, status):
    return {it["topic"]: it["reason"] for it in audit["checks"] if it["status"] == status}


@pytest.mark.parametrize(("guessed", "known", "topics"), CASES)
def test_a_check_that_rests_on_a_guess_names_it(project, guessed, known, topics):
    audit = audit_of(project, PROGRAM.format(change=guessed))
    assert audit["followed"]
    assert not audit["findings"]
    for topic in topics:
        reason = checks(audit, "undecided")[topic]
        assert any(guess["reason"] in reason for guess in audit["assumptions"])
    twin = audit_of(project, PROGRAM.format(change=known))
    assert topics <= checks(twin, "passed").keys()
    assert twin["assumptions"] == []

"""Repairs that must find the training rows at a distance. Each program is run."""

import pytest

from tests.oracle.running import alike, changed, run, table
from tests.repairs.programs import FILL, TEST_ROWS, codes, fix, write

PARTS = 'X = df[["a", "b"]]\ny = df["label"]'
ROWS = "held_out = list(y_test.index)"
SCALED = 'scaled = StandardScaler().fit_transform(df[["b", "c"]])'
FRAME = 'pd.DataFrame(scaled, columns=["u", "v"])'
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, {})"
WINDOWS = """
def windows(series):
    past, rises = [], []
    for day in range(len(series) - 3):
        past.append(series[day : day + 3, 0])
        rises.append(series[day + 3, 0] > series[day + 2, 0])
    return np.array(past), np.array(rises)
READ
scaled = StandardScaler().fit_transform(df[["b"]])
size = int(len(scaled) * 0.7)
X_train, y_train = windows(scaled[:size])
X_test, y_test = windows(scaled[size:])
SCORE
held_out = list(range(size, len(df)))
"""

NARROWED = {
    "a filter on another column": (
        f'READ\n{FILL}\ndf = df[df["town"] != "p"]\n{PARTS}\nSPLIT\nSCORE\n{ROWS}'
    ),
    "a filter of several tests, on a nullable column": (
        'READ\ndf["n"] = df["a"].round().astype("Int64")\n'
        f'{FILL}\ndf = df.loc[(df.n > 2) & ~df["town"].isin(["p"])]\n{PARTS}\nSPLIT\nSCORE\n{ROWS}'
    ),
    "the split is a mask": (
        f'READ\n{FILL}\ntrain, test = df[df["town"] != "p"], df[df["town"] == "p"]\n'
        'X_train, y_train = train[["a", "b"]], train["label"]\n'
        f'X_test, y_test = test[["a", "b"]], test["label"]\nSCORE\n{ROWS}'
    ),
    "the result is put beside the frame": (
        f"READ\n{SCALED}\ndf = pd.concat([df, {FRAME}], axis=1)\n"
        f'X = df[["u", "v", "d"]]\ny = df["label"]\nSPLIT\nSCORE\n{ROWS}'
    ),
    "the result is joined to the frame": (
        f'READ\n{SCALED}\nX = df[["d"]].join({FRAME})\ny = df["label"]\nSPLIT\nSCORE\n{ROWS}'
    ),
    "a variable names the label": (
        f'target = "label"\nREAD\n{FILL}\nX = df[["a", "b"]]\ny = df[target]\n'
        f"{SPLIT.format('stratify=y, random_state=1')}\nSCORE\n{ROWS}"
    ),
    "two splits": (
        f"READ\n{FILL}\n{PARTS}\nSPLIT\nSCORE\n{ROWS}\n"
        f"{SPLIT.format('test_size=0.3, random_state=5')}\nSCORE\nheld_out += list(y_test.index)"
    ),
    "windows of each side": WINDOWS,
}


@pytest.mark.parametrize("name", NARROWED)
def test_the_same_rows_are_trained_on_and_held_out_ones_shape_nothing(tmp_path, name):
    script = write(tmp_path, NARROWED[name])
    before = run(script, table())
    assert codes(script)
    assert fix(script, "--verbose") == 0, script.read_text()
    after = run(script, table())
    held_out = after.variables["held_out"]
    assert held_out == before.variables["held_out"]
    assert list(after.variables["y_train"]) == list(before.variables["y_train"])
    # Of two splits, one trains on rows that the other holds out, so only the others are compared.
    trained = after.variables["y_train"]
    kept = ~trained.index.isin(held_out) if name == "two splits" else slice(None)
    other = run(script, changed(table(), held_out))
    assert alike(other.trained[-1][kept], after.trained[-1][kept]), script.read_text()


@pytest.mark.parametrize("name", ["a filter on another column", "two splits"])
def test_later_fills_share_the_positions(tmp_path, name):
    second = FILL.replace('"a"', '"b"')
    script = write(tmp_path, NARROWED[name].replace(FILL, f"{FILL}\n{second}"))
    assert fix(script) == 0
    assert script.read_text().count("np.arange") == NARROWED[name].count("SCORE")


def test_resampling_moves_behind_both_of_two_nested_splits(tmp_path):
    script = write(
        tmp_path,
        "LOAD\nX, y = SMOTE(random_state=0).fit_resample(X, y)\n"
        "X_rest, X_last, y_rest, y_last = train_test_split(X, y, random_state=1)\n"
        "X_train, X_test, y_train, y_test = train_test_split(X_rest, y_rest, random_state=2)\n"
        "SCORE\nprint(f1_score(y_last, model.predict(X_last)))",
    )
    assert fix(script) == 0, script.read_text()
    made = run(script, table()).variables
    assert made["y_train"].mean() == 0.5
    for part in ("test", "last"):
        rows = table().loc[made[f"y_{part}"].index]
        assert alike(made[f"X_{part}"]["b"], rows["b"])
        assert made[f"y_{part}"].equals(rows["label"])


SIDES = 'READ\ntrain, test = train_test_split(df[["a", "b", "label"]], random_state=0)\n'
JUDGED = (
    'X_train, y_train = train[["a", "b"]], train["label"]\n'
    'X_test, y_test = test[["a", "b"]], test["label"]\nSCORE'
)
FILL_ROWS = 'rows["a"] = rows["a"].fillna(rows["a"].median())'
REUSED = {
    "a function changes each side": f"def clean(rows):\n    {FILL_ROWS}\n"
    f"{SIDES}clean(train)\nclean(test)\n{JUDGED}",
    "a function copies each side": "def clean(rows):\n    rows = rows.copy()\n"
    f"    {FILL_ROWS}\n    return rows\n{SIDES}train = clean(train)\ntest = clean(test)\n{JUDGED}",
    "one class of the training rows is at hand": f'{SIDES}ill = train[train["label"] == 1]\n'
    f"print({', '.join(['ill'] * 12)})\nfor rows in [train, test]:\n    {FILL_ROWS}\n{JUDGED}",
}


@pytest.mark.parametrize("name", REUSED)
def test_held_out_gaps_get_the_median_of_all_training_rows(tmp_path, name):
    script = write(tmp_path, REUSED[name])
    assert codes(script) == ["LG106"]
    assert fix(script, "--verbose") == 0
    made, column = run(script, table()).variables, table()["a"]
    median = column[made["train"].index].median()
    for side in (made["train"], made["test"]):
        assert alike(side["a"], column[side.index].fillna(median)), script.read_text()


def test_a_function_does_not_read_a_variable_that_it_hides(tmp_path):
    program = REUSED["a function copies each side"].replace(
        "return rows", "train = rows\n    return train"
    )
    script = write(tmp_path, program)
    text = script.read_text()
    assert (fix(script), script.read_text()) == (1, text)


@pytest.mark.parametrize("index", ["", 'df = df.set_index(df["town"].rename(None))'])
def test_a_fill_by_group_keeps_the_values_that_are_there(tmp_path, index):
    step = 'df["a"] = df.groupby("town")["a"].transform(lambda ages: ages.fillna(ages.median()))'
    script = write(tmp_path, f"READ\n{index}\n{step}\n{PARTS}\nSPLIT\nSCORE")
    assert fix(script, "--verbose") == 0
    frame = table()
    medians = frame.drop(TEST_ROWS).groupby("town")["a"].median()
    expected = frame["a"].fillna(frame["town"].map(medians))
    assert alike(run(script, frame).variables["df"]["a"], expected), script.read_text()

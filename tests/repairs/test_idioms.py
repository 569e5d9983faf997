"""Ways of writing that are common in public notebooks. Each repaired program is run."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.oracle.running import ROWS, leaks, run, table
from tests.repairs.programs import FILL, SCALE, TEST_ROWS, codes, fix, repaired, source, write

PARTS = 'X = df.drop(columns=["label", "town"])\ny = df["label"]'
GRID = 'GridSearchCV(SVC(), {"C": [1, 2]}, scoring="f1", cv=2)'

MOVES = {
    "a function uses the object later": (
        "LG101",
        "def guess(rows):\n    return model.predict(scaler.transform(rows))\n"
        f"LOAD\nnew = X.head()\n{SCALE}\nSPLIT\nSCORE\nguess(new)",
    ),
    "the labels' parts are thrown away": (
        "LG101",
        f"LOAD\n{SCALE}\nX_train, X_test, _, _ = train_test_split(X, y, random_state=0)\n"
        "y_train, y_test = train_test_split(y, random_state=0)\nSCORE",
    ),
    "the class is named through its module": (
        "LG101",
        "def other():\n    return preprocessing.Binarizer()\nLOAD\n"
        "scaler = preprocessing.StandardScaler().fit(X)\nX = scaler.transform(X)\nSPLIT\nSCORE",
    ),
    "the frame becomes an array": (
        "LG102",
        f'READ\n{FILL}\nX = df.drop(columns=["label", "town"]).values\ny = df["label"]\n'
        "SPLIT\nassert X_train[0, 0] and X_test[0, 0]\nSCORE",
    ),
    "a value is replaced": (
        "LG102",
        f'READ\ndf["a"] = df["a"].replace(np.nan, df["a"].mean())\n{PARTS}\nSPLIT\nSCORE',
    ),
}


@pytest.mark.parametrize("name", MOVES)
def test_held_out_rows_no_longer_shape_the_training_matrix(tmp_path, name):
    code, program = MOVES[name]
    assert leaks(write(tmp_path, program), TEST_ROWS)
    assert not leaks(repaired(tmp_path, program, code), TEST_ROWS)


def test_slices_that_spell_out_their_ends(tmp_path):
    program = (
        f"LOAD\n{SCALE}\nX_train, X_test = X[0:90, :], X[90:len(X), :]\n"
        "y_train, y_test = y[:90], y[90:]\nSCORE"
    )
    assert leaks(write(tmp_path, program), range(90, ROWS))
    assert not leaks(repaired(tmp_path, program, "LG101"), range(90, ROWS))


DISPLAYS = {
    "a loop over a summary": (
        "LG101",
        f"LOAD\n{SCALE}\nspread = np.ptp(X, axis=0)\n"
        "for number, size in enumerate(spread):\n    print(number, size)\nSPLIT",
    ),
    "counts of resampled labels": (
        "LG203",
        "LOAD\nX, y = SMOTE().fit_resample(X, y)\ncounts = Counter(y)\nprint(counts)\nSPLIT",
    ),
}


@pytest.mark.parametrize("name", DISPLAYS)
def test_displays_show_what_they_did(tmp_path, name):
    code, program = DISPLAYS[name]
    program += "\nprint('scores')\nSCORE"
    before = run(write(tmp_path, program), table()).output
    after = run(repaired(tmp_path, program, code), table()).output
    assert before.partition("scores")[0] == after.partition("scores")[0] != ""


def test_displays_of_a_frame_that_is_changed_in_place_show_what_the_model_gets(tmp_path):
    program = (
        f'READ\n{FILL}\ndf["b"] = df["b"] / df["b"].max()\nprint(df.describe())\n'
        f"{PARTS}\nSPLIT\nSCORE"
    )
    script = repaired(tmp_path, program, "LG102")
    found = run(script, table())
    assert found.output.startswith(str(found.variables["df"].describe()))
    assert not leaks(script, TEST_ROWS)


def test_a_pipeline_of_samplers_gets_the_training_part_alone(tmp_path):
    program = """
        from imblearn.pipeline import make_pipeline as chained
        LOAD
        both = chained(SMOTE(sampling_strategy=0.8), RandomUnderSampler())
        X, y = both.fit_resample(X, y)
        SPLIT
        SCORE
    """
    assert len(run(repaired(tmp_path, program, "LG203"), table()).judged[0]) == len(TEST_ROWS)


def test_the_old_name_of_resampling_is_kept(tmp_path):
    script = write(tmp_path, "LOAD\nX, y = SMOTE().fit_sample(X, y)\nSPLIT\nSCORE")
    assert fix(script) == 0
    assert "X_train, y_train = SMOTE().fit_sample(X_train, y_train)" in script.read_text()


def test_a_search_gets_a_copy_of_a_frame_that_another_model_reads(tmp_path):
    program = (
        'LOAD\nscaler = StandardScaler()\nX[["a", "b"]] = scaler.fit_transform(X[["a", "b"]])\n'
        f"SPLIT\nsearch = {GRID}.fit(X_train, y_train)\nguess = search.predict(X_test)\nSCORE"
    )
    found = run(repaired(tmp_path, program, "LG101"), table())
    unscaled = table().fillna(0).loc[TEST_ROWS, ["a", "b", "c", "d"]]
    assert np.array_equal(found.variables["guess"], found.variables["search"].predict(unscaled))
    assert np.allclose(found.trained[0][:, :2].mean(axis=0), 0)


def test_a_best_model_is_fitted_again_on_unprepared_rows(tmp_path):
    program = (
        f"LOAD\n{SCALE}\nsearch = {GRID}.fit(X, y)\nbest = search.best_estimator_.fit(X, y)\n"
        'for each in search.cv_results_["params"]:\n    print(each)'
    )
    best = run(repaired(tmp_path, program, "LG101"), table()).variables["best"]
    assert best[0].mean_[1] == pytest.approx(table()["b"].mean())


FILLS = {
    "one loop for both": "for part in [X_train, X_test]:\n"
    '    part["a"] = part["a"].fillna(part["a"].mean())',
    "a loop each": "".join(
        f"for name in {it}.columns:\n    {it}[name] = {it}[name].fillna({it}[name].mean())\n"
        for it in ("X_train", "X_test")
    ),
    "through a mask": "X_train = X_train.dropna()\ny_train = y_train[X_train.index]\n"
    'X_test.loc[X_test["a"].isna(), "a"] = X_test["a"].mean()',
    "by keyword": "X_train = X_train.dropna()\ny_train = y_train[X_train.index]\n"
    'X_test["a"] = X_test["a"].fillna(value=X_test["a"].mean())',
}


@pytest.mark.parametrize("name", FILLS)
def test_held_out_gaps_get_the_training_mean(tmp_path, name):
    script = repaired(tmp_path, f"READ\n{PARTS}\nSPLIT\n{FILLS[name]}\nSCORE", "LG106")
    column = table()["a"]
    expected = column[TEST_ROWS].fillna(column.drop(TEST_ROWS).mean())
    assert np.allclose(run(script, table()).judged[0][:, 0], expected)


def test_sides_whose_names_say_nothing_are_paired_by_their_model(tmp_path):
    program = """
        LOAD
        SPLIT
        old, new = X_train.copy(), X_test.copy()
        old = StandardScaler().fit_transform(old)
        new = StandardScaler().fit_transform(new)
        model = LogisticRegression().fit(old, y_train)
        print(f1_score(y_test, model.predict(new)))
    """
    found = run(repaired(tmp_path, program, "LG106"), table())
    train, test = found.variables["X_train"], found.variables["X_test"]
    assert np.allclose(found.judged[0], (test - train.mean()) / train.std(ddof=0))


MARGINS = {
    "models that differ": "for model in [LogisticRegression(), SVC()]:\n"
    "    model.fit(X_train, y_train)\n    area = roc_auc_score(y_test, model.predict(X_test))",
    "probabilities that are switched off": "model = SVC(probability=True)\n"
    "model.set_params(probability=False)\nmodel.fit(X_train, y_train)\n"
    "area = roc_auc_score(y_test, model.predict(X_test))",
    "a grid that swaps the model": 'steps = Pipeline([("last", LogisticRegression())])\n'
    'model = GridSearchCV(steps, {"last": [SVC()]}, scoring="f1", cv=2).fit(X_train, y_train)\n'
    "area = roc_auc_score(y_test, model.predict(X_test))",
    "a threshold on a variable": "model = LogisticRegression().fit(X_train, y_train)\n"
    "chance = model.predict_proba(X_test)[:, 1]\nguess = np.where(chance > 0.5, 1, 0)\n"
    "area = roc_auc_score(y_test, guess)",
}


@pytest.mark.parametrize("name", MARGINS)
def test_a_metric_gets_the_scores_that_the_model_has(tmp_path, name):
    found = run(repaired(tmp_path, f"LOAD\nSPLIT\n{MARGINS[name]}", "LG402"), table()).variables
    scores = found["model"].decision_function(found["X_test"])
    assert found["area"] == pytest.approx(roc_auc_score(found["y_test"], scores))


def test_a_step_that_has_a_cell_to_itself_is_found_again_behind_the_split(tmp_path):
    text = source(f"LOAD\n{SCALE}\nSPLIT\nprint(cross_val_score(SVC(), X_train, y_train))\nSCORE")
    cells = [{"cell_type": "code", "source": line} for line in text.splitlines() if line]
    notebook = write(tmp_path, "", "train.ipynb")
    notebook.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    fix(notebook)
    assert not {"LG101", "LG107"} & set(codes(notebook))
    script = tmp_path / "cells.py"
    script.write_text("\n".join(it["source"] for it in json.loads(notebook.read_text())["cells"]))
    assert run(script, table()).trained[0].shape == (ROWS - len(TEST_ROWS), 4)


def test_a_clustering_that_cannot_predict_is_left_alone(tmp_path):
    program = "from sklearn.cluster import DBSCAN\nLOAD\nSPLIT\n" + "".join(
        f'{it}["group"] = DBSCAN().fit_predict({it})\n' for it in ("X_train", "X_test")
    )
    script = write(tmp_path, f"{program}SCORE")
    text = script.read_text()
    fix(script)
    assert script.read_text() == text


def test_no_cell_magic_is_left_without_a_body(tmp_path):
    step = "X = StandardScaler().fit_transform(X)"
    before, after = source(f"LOAD\n{step}\nSPLIT\nSCORE").split(step)
    cells = [{"cell_type": "code", "source": it} for it in (before, f"%%time\n{step}", after)]
    notebook = write(tmp_path, "", "train.ipynb")
    notebook.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    assert fix(notebook) == 0
    assert json.loads(notebook.read_text())["cells"][1]["source"] == ""


def test_a_search_space_that_swaps_the_model_counts_as_a_grid(tmp_path):
    steps = 'Pipeline([("last", LogisticRegression())])'
    search = f'BayesSearchCV({steps}, search_spaces={{"last": [SVC()]}})'
    program = f"from skopt import BayesSearchCV\nLOAD\nSPLIT\nmodel = {search}\n"
    program += "model.fit(X_train, y_train)\narea = roc_auc_score(y_test, model.predict(X_test))"
    script = write(tmp_path, program)
    assert fix(script) == 0
    assert "decision_function" in script.read_text()

"""The extension in plain IPython."""

import gc
import re
import weakref
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

from leakguard.frontends.api import Session
from leakguard.frontends.ipython.history import CellHistory
from tests.ipython.cells import DATA, SCORE, SELECT, SELECT_NOTHING, TRAIN


def codes(text):
    return re.findall(r"(?:error|warning)\[(LG\d+)\]", text)


def run_all(notebook, prepare=SELECT, train=TRAIN, score=SCORE, ids=True):
    """What the last cell shows. The others must show nothing."""
    for name, code in {"data": DATA, "prepare": prepare, "train": train}.items():
        assert "leakguard" not in notebook.run(code, name if ids else None) + notebook.html
    return notebook.run(score, "score" if ids else None)


def test_a_finding_appears_once_under_the_cell_that_scores(notebook):
    shown = run_all(notebook)
    assert codes(shown) == ["LG103"]
    assert re.findall(r"--> (In \[\d\]:\d)", shown) == ["In [3]:1", "In [4]:1", "In [5]:1"]
    assert SELECT in shown
    assert notebook.run("model.score(X_test, y_test);", "other") == ""
    assert codes(notebook.run(SCORE, "score")) == ["LG103"]  # its output was replaced
    audit = notebook.run("%leakguard")
    assert codes(audit) == ["LG103"]
    assert "Followed 1 of 1 evaluation: 1 error." in audit
    assert [path.name for path in Path().iterdir()] == [".ipython"]


@pytest.mark.parametrize("ids", [True, False])
def test_a_mended_cell_clears_the_finding(notebook, ids):
    leaky = SELECT + "\n" + TRAIN
    pipeline = "make_pipeline(SelectKBest(k=20), LogisticRegression())"
    mended = TRAIN.replace("(Z,", "(X,").replace("LogisticRegression(max_iter=500)", pipeline)
    assert codes(run_all(notebook, "pass", leaky, ids=ids)) == ["LG103"]
    notebook.run(mended, "train" if ids else None)
    assert "LG" not in notebook.run(SCORE, "score" if ids else None)
    assert "Followed 1 of 1 evaluation: no findings." in notebook.run("%leakguard")


def test_a_mend_counts_only_once_the_model_is_trained_again(notebook):
    run_all(notebook)
    notebook.run("model.score(X_test, y_test);", "other")
    notebook.run(SELECT_NOTHING, "prepare")
    assert "In [3]:1" in notebook.run(SCORE, "score")
    notebook.run(TRAIN, "train")
    assert "LG" not in notebook.run(SCORE, "score")
    assert codes(notebook.run("%leakguard")) == ["LG103"]  # the other cell shows an old score
    notebook.run("model.score(X_test, y_test);", "other")
    assert "no findings" in notebook.run("%leakguard")


def test_a_change_in_place_outlasts_its_cell(notebook):
    train = TRAIN.replace("(Z,", "(X,")
    assert codes(run_all(notebook, 'X["hint"] = y * 2 + X["x0"]', train)) == ["LG301"]
    notebook.run("pass", "prepare")
    notebook.run(train, "train")
    assert codes(notebook.run(SCORE, "score")) == ["LG301"]
    assert "LG" not in run_all(notebook, "pass", train)


def test_statements_after_an_error_did_not_run(notebook):
    notebook.run(DATA)
    notebook.run(f"\n{SELECT_NOTHING}\n1 / 0\n{SELECT}", fails=True)
    notebook.run(f"{SELECT}\nnot python at all", fails=True)
    notebook.run(TRAIN)
    assert "LG" not in notebook.run(SCORE)


def test_the_analyzer_sees_earlier_cells_and_scores_by_hand(unwatched_notebook):
    for code in DATA, SELECT, "%load_ext leakguard", TRAIN, "predicted = model.predict(X_test)":
        assert unwatched_notebook.run(code) == ""
    shown = unwatched_notebook.run("print((predicted == y_test).mean())")
    assert "Lost track" not in shown
    assert codes(shown) == ["LG103"]
    assert "In [2]:1" in shown


@pytest.mark.parametrize(
    ("cell", "row"),
    [("\n\n{}", 3), ("%%time\n\n{}", 3), ("%%capture\n{}", 2), ("k = 1\n%time {}", 2)],
)
def test_the_runtime_checker_sees_what_the_code_hides(notebook, cell, row):
    hidden = 'Z = eval("SelectKBest")(k=20).fit_transform(X, y)'
    shown = run_all(notebook, cell.format(hidden))
    assert codes(shown) == ["LG103"]
    assert f"In [3]:{row}:" in shown


def test_a_function_is_shown_in_its_own_cell(notebook):
    define = "\ndef select():\n    return SelectKBest(k=20).fit_transform(X, y)"
    shown = run_all(notebook, define, "Z = select()\n" + TRAIN)
    assert codes(shown) == ["LG103"]
    assert "In [3]:3:" in shown


def test_a_step_by_hand_is_one_finding_and_one_comment_suppresses_it(notebook):
    step = "Z = (X - X.mean()) / X.std()"
    shown = run_all(notebook, step)
    assert codes(shown) == ["LG102"]
    assert "--> In [3]:1" in shown
    assert "LG" not in run_all(notebook, f"{step}  # leakguard: ignore[LG102]")


def test_a_comment_suppresses_both_checkers(notebook):
    assert "LG" not in run_all(notebook, f"# leakguard: ignore[LG103] on purpose\n{SELECT}")


def test_the_configuration_holds(unwatched_notebook):
    Path("pyproject.toml").write_text('[tool.leakguard]\nignore = ["LG999"]\n')
    assert "LG999" in unwatched_notebook.run("%load_ext leakguard", fails=True)
    Path("pyproject.toml").write_text('[tool.leakguard]\nignore = ["LG103"]\n')
    unwatched_notebook.run("%load_ext leakguard")
    assert "LG" not in run_all(unwatched_notebook)


def test_a_training_score_is_undecided_until_a_test_score_follows(notebook):
    shown = run_all(notebook, SELECT_NOTHING, score="model.score(X_train, y_train);")
    assert codes(shown) == []
    notebook.run(SCORE)
    assert "no findings" in notebook.run("%leakguard")


def test_measure_gives_the_effect(notebook):
    reported = float(re.search(r"0\.\d+$", run_all(notebook))[0])
    shown = notebook.run("%leakguard measure")
    assert f"is reported as {reported:.3f}" in shown
    assert "Effect:" in notebook.html


def test_code_stays_text_in_the_html(notebook):
    run_all(notebook, SELECT + "  # <img src=x onerror=alert(1)> \x1b[31m")
    assert "&lt;img src=x" in notebook.html
    assert "<img" not in notebook.html
    assert "\x1b" not in notebook.html


@pytest.mark.parametrize(("owner", "name"), [(Session, "run"), (CellHistory, "notebook")])
def test_our_failure_is_said_once_and_stops_nothing(notebook, monkeypatch, owner, name):
    def fail(*_):
        raise RuntimeError("out of order")

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail)
        assert run_all(notebook).count("out of order") == 1
        assert "out of order" not in notebook.run(SCORE, "other")
    assert "out of order" in notebook.run("%leakguard")


def test_off_undoes_every_hook_and_results_are_the_same(unwatched_notebook):
    notebook, shell = unwatched_notebook, unwatched_notebook.shell

    def hooks():
        callbacks = {event: list(found) for event, found in shell.events.callbacks.items()}
        return (
            callbacks,
            LogisticRegression.fit.__code__,
            "leakguard" in shell.magics_manager.magics["line"],
        )

    before = hooks()
    notebook.run("%load_ext leakguard")
    assert hooks()[1] is not before[1]
    watched = run_all(notebook)
    assert "takes `measure`" in notebook.run("%leakguard of", fails=True)
    notebook.run("%leakguard off")
    assert hooks() == before
    plain = run_all(notebook)
    assert float(plain) > 0.5
    assert watched.endswith(plain)
    notebook.run("%load_ext leakguard")
    assert codes(run_all(notebook)) == ["LG103"]


def test_no_table_is_held_for_long(notebook):
    prepare = 'X["date"] = pd.date_range("2020", periods=300)\nZ = X[["x0", "x1"]]'
    run_all(notebook, prepare)
    variables = notebook.shell.user_ns
    names = ["X", "y", "Z", "X_train", "X_test", "model"]
    objects = [weakref.ref(variables[name]) for name in names]
    values = variables["X"]["x0"].to_numpy()
    while values.base is not None:
        values = values.base
    buffer = weakref.ref(values)
    del values
    notebook.run(f"del {', '.join(names)}")
    for _ in range(2):
        notebook.run("pass")
    gc.collect()
    assert [it() is None for it in objects] == [True] * len(names)
    for _ in range(7):
        notebook.run("pass")
    gc.collect()
    assert buffer() is None


def test_a_model_from_before_the_extension_counts_once(unwatched_notebook):
    for code in DATA, SELECT_NOTHING, TRAIN, "%load_ext leakguard":
        unwatched_notebook.run(code)
    assert "leakguard" not in unwatched_notebook.run(SCORE)
    assert "Followed 1 of 1 evaluation: no findings." in unwatched_notebook.run("%leakguard")


def test_a_score_that_neither_checker_follows_is_said_once(notebook):
    notebook.run(DATA)
    notebook.run("import pickle\nscores = pickle.loads(pickle.dumps(rng.random(300)))")
    notebook.run("model = eval('lambda: scores')")
    assert "Lost track at In [5]:1" in notebook.run("roc_auc_score(y, model());")
    assert "Lost track" in notebook.run("%leakguard")


def test_a_typing_error_takes_nothing_back(notebook):
    run_all(notebook)
    notebook.run(SCORE + ")", "score", fails=True)
    assert codes(notebook.run("%leakguard")) == ["LG103"]
    assert codes(notebook.run("import asyncio\nawait asyncio.sleep(0)\n" + SCORE, "score"))


def test_large_copies_are_dropped_until_a_measurement_asks_for_them(notebook, monkeypatch):
    monkeypatch.setattr("leakguard.runtime.interactive._MAX_COPIED_CELLS", 1000)
    run_all(notebook)
    assert "run the cells again" in " ".join(notebook.run("%leakguard measure").split())
    run_all(notebook)
    assert "is reported as" in notebook.run("%leakguard measure")


def test_copies_made_by_hand_are_one_finding(notebook):
    copy = "rows = pd.concat([X.assign(y=y), *[X.assign(y=y)[y == 1]] * 4])"
    shown = run_all(notebook, f'{copy}\nZ, y = rows.drop(columns="y"), rows["y"]')
    assert codes(shown).count("LG203") == 1


def test_the_runtime_checker_reads_the_code_of_all_cells(notebook):
    """The columns are picked by `coef_`, and the test rows' importances only agree."""
    label = 'y = X[["x0", "x1", "x2"]].sum(axis=1) > 60\nZ = X.to_numpy()[:, :10]'
    run_all(notebook, label)
    notebook.run("keep = np.argsort(np.abs(model.coef_[0]))[-3:]")
    notebook.run("from sklearn.inspection import permutation_importance")
    notebook.run("permutation_importance(model, X_test, y_test, random_state=0);")
    notebook.run("small = LogisticRegression().fit(X_train[:, keep], y_train)")
    assert "LG103" not in notebook.run("small.score(X_test[:, keep], y_test);")


@pytest.fixture
def analyses(monkeypatch):
    """One item for each run of the analyzer."""
    calls, run = [], Session.run
    monkeypatch.setattr(Session, "run", lambda *args: calls.append(None) or run(*args))
    return calls


def test_a_further_score_does_not_wait_for_the_analyzer(notebook, analyses):
    run_all(notebook, SELECT_NOTHING)
    analyses.clear()
    notebook.run(SCORE, "score")
    notebook.run("from sklearn.metrics import f1_score")
    notebook.run("predicted = model.predict(X_test)")
    notebook.run("print(f'{f1_score(y_test, predicted):.3f}')", "other")
    assert not analyses
    assert codes(notebook.run("roc_auc_score(y_test, predicted);", "last")) == ["LG402"]


def test_a_further_score_waits_once_its_variables_have_changed(notebook, analyses):
    run_all(notebook, SELECT_NOTHING)
    for change in ("X_test = X_test + 0", "def touch(): X_test[0, 0] += 0\ntouch()"):
        notebook.run(change)
        analyses.clear()
        notebook.run(SCORE, "score")
        assert len(analyses) == 1


def test_a_choice_is_found_across_cells_by_the_runtime_checker_alone(notebook, monkeypatch):
    monkeypatch.setattr(Session, "run", None)
    run_all(notebook, SELECT_NOTHING)
    notebook.run(
        "\ndef merit(model):\n    model.fit(X_train, y_train)\n"
        "    return roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])"
    )
    notebook.run("def report(model):\n    model.fit(X_train, y_train).score(X_test, y_test)")
    notebook.run("%%time\nmerits = {C: merit(LogisticRegression(C=C)) for C in (1e-6, 1)}")
    notebook.run("best = max(merits, key=merits.get)")
    assert "LG205" in notebook.run("report(LogisticRegression(C=best))")

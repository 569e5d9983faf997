"""Where a repair could change what a program means, the finding keeps its remedy in words."""

import json

import pytest

import leakguard
from leakguard.repairs.rewrite import Patch
from tests.repairs.programs import FILL, SCALE, fix, source, write

SEARCH = f'LOAD\n{SCALE}\nsearch = GridSearchCV(SVC(), {{"C": [1]}}, scoring="f1").fit(X, y)'
PARTS = 'X = df[["a", "b"]]\ny = df["label"]\nSPLIT\nSCORE'
WORDS = 'X = words.transform(df["title"])\ny = df["label"]\nSPLIT\nSCORE'

# Each program, after the reason that is given for it.
UNSAFE = {
    "rows are picked by it": (
        "the split depends on a call",
        f"LOAD\n{SCALE}\nkept = X[:, 0] < 3\nX, y = X[kept], y[kept]\nSPLIT\nSCORE",
    ),
    "it runs in one branch": (
        "rows are dropped, added or reordered between the step and the split",
        "LOAD\nif input():\n    X = StandardScaler().fit_transform(X)\nSPLIT\nSCORE",
    ),
    "it shares a line": (
        "the statement shares its line",
        "LOAD\nn = 1; X = StandardScaler().fit_transform(X)\nSPLIT\nSCORE",
    ),
    "it is all of an arm that has an `else`": (
        "its block would be empty",
        "LOAD\nSPLIT\nscaler = StandardScaler()\nX_train = scaler.fit_transform(X_train)\n"
        "if input():\n    scaler.fit(X_test)\nelse:\n    print('kept')\n"
        "X_test = scaler.transform(X_test)\nSCORE",
    ),
    "an encoder may meet a new category": (
        "OneHotEncoder would fail on a new category",
        "READ\ny = df['label']\n"
        "steps = ColumnTransformer([('n', StandardScaler(), ['b']), "
        "('c', OneHotEncoder(), ['town'])])\n"
        "X = steps.fit_transform(df)\nSPLIT\nSCORE",
    ),
    "gaps decide which rows stay": (
        "rows are dropped, added or reordered between the step and the split",
        f"READ\n{FILL}\ndf = df.dropna()\n{PARTS}",
    ),
    "the filled column decides which rows stay": (
        "`df` changes between the step and the split",
        f'READ\n{FILL}\ndf = df[df["a"] > 3]\n{PARTS}',
    ),
    "a test of the whole frame is no filter": (
        "rows are dropped, added or reordered between the step and the split",
        f'READ\ndf = df[["a", "b", "label"]]\n{FILL}\ndf = df[df >= 0]\n{PARTS}',
    ),
    "a second split has the seed but not the order": (
        "rows are dropped, added or reordered between the step and the split",
        f'READ\n{FILL}\n{PARTS}\ndf = df.sort_values("b")\n{PARTS}',
    ),
    "two splits hold out most rows": (
        "the splits may have few training rows in common",
        f"READ\n{FILL}\n{PARTS}\nX_train, X_test, y_train, y_test = "
        "train_test_split(X, y, test_size=0.7, random_state=1)\nSCORE",
    ),
    "the frame has an index of its own": (
        "rows are dropped, added or reordered between the step and the split",
        'df = pd.read_csv("data.csv", index_col=0)\n'
        'made = pd.DataFrame(StandardScaler().fit_transform(df[["b"]]))\n'
        'X = pd.concat([df[["c"]], made], axis=1)\ny = df["label"]\nSPLIT\nSCORE',
    ),
    "the statistic is the edge of a bin": (
        "held-out rows may fall in no bin",
        f'READ\ndf["a"] = pd.cut(df["c"], [0, 5, max(df["c"])], labels=False)\n{PARTS}',
    ),
    "two columns of text are put end to end": (
        "rows are dropped, added or reordered between the step and the split",
        f'READ\nwords = TfidfVectorizer().fit(np.hstack([df["title"], df["body"]]))\n{WORDS}',
    ),
    "two lists of text are added up": (
        "rows are dropped, added or reordered between the step and the split",
        f'READ\nwords = TfidfVectorizer().fit(list(df["title"]) + list(df["body"]))\n{WORDS}',
    ),
    "a function that cleans both sides is also handed on": (
        "`clean` is also used out of sight",
        "def clean(rows):\n    return rows.fillna(rows.mean())\nLOAD\nSPLIT\n"
        "X_train = clean(X_train)\nX_test = clean(X_test)\nSCORE\nsteps = [clean]",
    ),
    "a third array is not resampled": (
        "a third table is split with the resampled rows",
        "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
        "X_train, X_test, y_train, y_test, wa, wb = train_test_split(X, y, np.ones(160))\nSCORE",
    ),
    "the best parameters build a model": (
        "the best parameters would get other names",
        f"{SEARCH}\nfinal = SVC(**search.best_params_)",
    ),
    "the search is saved": (
        "the search is used in a way that a Pipeline may break",
        f'{SEARCH}\njoblib.dump(search, "search.joblib")',
    ),
    "the search predicts on other rows": (
        "the search is given rows that were prepared in another way",
        f"{SEARCH}\nsearch.predict(np.load('new.npy'))",
    ),
    "the last fit was on the labels": (
        "no fit of the same columns on the training rows comes just before it",
        "LOAD\nSPLIT\nscaler = StandardScaler()\n"
        "X_train = scaler.fit_transform(X_train)\nscaler.fit(y_train.to_frame())\n"
        "X_test = scaler.fit_transform(X_test)\nSCORE",
    ),
    "the two fits see other columns": (
        "no fit of the same columns on the training rows comes just before it",
        "LOAD\nSPLIT\nscaler = StandardScaler()\n"
        "X_train[['a']] = scaler.fit_transform(X_train[['a']])\n"
        "X_test[['b']] = scaler.fit_transform(X_test[['b']])\nSCORE",
    ),
    "the model is refitted after predicting": (
        "the model or its rows change before the metric",
        "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\n"
        "guess = model.predict(X_test)\nprint(guess)\nmodel.fit(X, y)\n"
        "roc_auc_score(y_test, guess)",
    ),
    "the model has no probabilities": (
        "the model has no probabilities",
        "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\nlog_loss(y_test, model.predict(X_test))",
    ),
    "the threshold is the point": (
        "the threshold varies, so it is what is being measured",
        "LOAD\nSPLIT\nSCORE\nfor limit in (0.3, 0.7):\n"
        "    roc_curve(y_test, model.predict_proba(X_test)[:, 1] > limit)",
    ),
    "another class is positive": (
        "there may be several classes",
        "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\n"
        "roc_curve(y_test, model.predict(X_test), pos_label=0)",
    ),
    "the split counts resampled rows": (
        "the split may count resampled rows",
        "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
        "X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=130)\nSCORE",
    ),
    "predictions are matched with resampled labels": (
        "the predictions are matched with resampled labels",
        "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
        "print(f1_score(y, cross_val_predict(SVC(), X, y)))",
    ),
    "a scorer looks into the model": (
        "a scoring function is handed the model",
        f"LOAD\n{SCALE}\n"
        "cross_val_score(SVC(), X, y, scoring=lambda model, X, y: len(model.support_))",
    ),
    "a format names a parameter": (
        "the best parameters would get other names",
        f'{SEARCH}\nprint("%(C)s" % search.best_params_)',
    ),
    "a parameter's column is an attribute": (
        "the search's results would get other names",
        f"{SEARCH}\nprint(pd.DataFrame(search.cv_results_).param_C)",
    ),
    "each set of parameters is looked into": (
        "the search's results would get other names",
        f'{SEARCH}\nfor each in search.cv_results_["params"]:\n    print(each["C"])',
    ),
    "a point of the curve stands for recall": (
        "one point of `tpr` is read",
        "LOAD\nSPLIT\nSCORE\nfpr, tpr, _ = roc_curve(y_test, model.predict(X_test))\nprint(tpr[1])",
    ),
    "the training column has another scale": (
        "no variable holds the training rows in the same state",
        f"READ\n{PARTS.removesuffix('SCORE')}"
        'X_train["a"] = X_train["a"] * 100\nfor name in ["a", "b"]:\n'
        "    X_test[name] = X_test[name].fillna(X_test[name].mode()[0])\nSCORE",
    ),
    "the loop goes on to change the column": (
        "no variable holds the training rows in the same state",
        f"READ\n{PARTS.removesuffix('SCORE')}"
        'for part in [X_train, X_test]:\n    part["a"] = part["a"].fillna(part["a"].mean())\n'
        '    part["a"] = part["a"] * 100\nSCORE',
    ),
    "a network's width is written out": (
        "a network's width is written out",
        'READ\ny = df["label"]\n'
        'X = TfidfVectorizer().fit_transform(df["town"])\nSPLIT\nSCORE\nlayer = dict(input_dim=6)',
    ),
    "the labels are one column a class": (
        "the labels may have several columns",
        "LOAD\ny = pd.get_dummies(y)\nSPLIT\n"
        "model = KNeighborsClassifier().fit(X_train, y_train)\n"
        "roc_auc_score(y_test, model.predict(X_test))",
    ),
    "there are two labels": (
        "the labels may have several columns",
        'LOAD\ny = df[["label", "other"]]\nSPLIT\n'
        "model = KNeighborsClassifier().fit(X_train, y_train)\n"
        "roc_auc_score(y_test, model.predict(X_test))",
    ),
    "the texts are an iterator": (
        "the step's input may be an iterator, which cannot be split",
        'READ\ny = df["label"]\n'
        'X = TfidfVectorizer().fit_transform(map(str.lower, df["town"]))\n'
        "cross_val_score(SVC(), X, y)",
    ),
    "a root is taken of the range": (
        "`sqrt` may need the range that all rows have now",
        "LOAD\nX = np.sqrt(MinMaxScaler().fit_transform(X))\nSPLIT\nSCORE",
    ),
    "the range is cast to bytes": (
        "`astype` may need the range that all rows have now",
        'LOAD\nX = MinMaxScaler().fit_transform(X)\nX = (X * 255).astype("uint8")\nSPLIT\nSCORE',
    ),
    "the rows are shuffled in place": (
        "rows are dropped, added or reordered between the step and the split",
        "LOAD\nX = X.values\nX = X - X.mean()\nnp.random.shuffle(X)\nSPLIT\nSCORE",
    ),
    "a switch that is off would drop rows": (
        "a branch that was not followed changes `df`",
        f"READ\nQUICK = False\n{FILL}\nif QUICK:\n    df = df.sample(50)\n{PARTS}",
    ),
    "the seed is a generator": (
        "`random_state` may be a generator, which draws anew each time",
        f"READ\nchance = np.random.RandomState(0)\n{FILL}\n"
        'X_train, X_test, y_train, y_test = train_test_split(df[["a"]], df["label"], '
        "random_state=chance)\nSCORE",
    ),
    "a twin split takes the resampled rows' weights": (
        "the step's result is not what is split",
        "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
        "SPLIT\nwa, wb = train_test_split(np.ones(len(y)), random_state=0)\nSCORE",
    ),
    "a row is added": ("rows are dropped, added", f"READ\n{FILL}\ndf.loc[len(df)] = 0\n{PARTS}"),
    "rows are picked by a function": (
        "rows are dropped, added",
        f"READ\n{FILL}\ndf = df[lambda it: it.b > 3]\n{PARTS}",
    ),
    "rows are picked by a list": (
        "rows are dropped, added",
        f"READ\n{FILL}\ndf = df[[n % 2 == 0 for n in range(len(df))]]\n{PARTS}",
    ),
    "each row's cluster is read": (
        "`labels_` needs all rows",
        'LOAD\nclusters = KMeans().fit(X)\nX["k"] = clusters.labels_\nSPLIT\nSCORE',
    ),
    "the classes are corrected": (
        "the predicted classes are changed",
        "LOAD\nSPLIT\nSCORE\nguess = model.predict(X_test)\nguess[:5] = 1\n"
        "roc_auc_score(y_test, guess)",
    ),
    "a step of the project has no parameters to clone": (
        "cannot be cloned",
        "class Same:\n    def fit(self, X, y=None):\n        return self\n"
        "    def transform(self, X):\n        return X\nLOAD\n"
        "X = make_pipeline(Same(), StandardScaler()).fit_transform(X)\n"
        "cross_val_score(SVC(), X, y)",
    ),
    "the entity column is gone": (
        "no frame with `user_id` has the rows that are split",
        'READ\ndf["so_far"] = df.groupby("user_id")["a"].cumsum()\n'
        f'df = df.drop(columns="user_id").dropna()\n{PARTS}',
    ),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_no_repair_is_offered_or_made(tmp_path, capsys, name):
    reason, program = UNSAFE[name]
    script = write(tmp_path, program)
    text = script.read_text()
    findings = leakguard.check(script, cache=False)
    assert findings
    assert all(finding.remedy and not finding.fix for finding in findings)
    assert (fix(script, "--verbose"), script.read_text()) == (1, text)
    notes = capsys.readouterr().err
    assert notes.count("no repair for") == len(findings)
    assert reason in notes
    assert "internal error" not in notes


def test_a_variable_that_another_file_imports_is_left_alone(tmp_path, capsys):
    script = write(tmp_path, f"LOAD\n{SCALE}\nSPLIT\nSCORE")
    text = script.read_text()
    (tmp_path / "plot.py").write_text("from train import X\n")
    assert (fix(script), script.read_text()) == (1, text)
    output = capsys.readouterr()
    assert "plot.py imports `X`" in output.err
    assert "--fix" not in output.out
    (tmp_path / "plot.py").write_text("from train import X_test, scaler\n")
    assert fix(script) == 0


def test_a_repair_that_the_next_check_faults_is_not_written(tmp_path, capsys):
    write(tmp_path, "def judge(X, y):\n    return cross_val_score(SVC(), X, y)", "judging.py")
    program = f"from judging import judge\nLOAD\n{SCALE}\nSPLIT\njudge(X_train, y_train)\nSCORE"
    script = write(tmp_path, program)
    text = script.read_text()
    assert (fix(tmp_path), script.read_text()) == (1, text)
    assert "it would bring LG107" in capsys.readouterr().err


def test_code_that_would_not_parse_is_not_written_even_if_lg001_is_off(tmp_path, monkeypatch):
    script = write(tmp_path, f"LOAD\n{SCALE}\nSPLIT\nSCORE")
    text = script.read_text()
    monkeypatch.setattr(Patch, "remove", lambda self, it, **_: self.replace_statement(it, "if"))
    assert (fix(script, "--ignore", "LG001"), script.read_text()) == (1, text)


@pytest.mark.parametrize("magic", ["%%time", "%%unheard_of", "%matplotlib inline"])
def test_nor_is_a_cell_with_a_magic(tmp_path, monkeypatch, capsys, magic):
    code = source(f"LOAD\n{SCALE}\nSPLIT\nSCORE")
    text = json.dumps(
        {"nbformat": 4, "cells": [{"cell_type": "code", "source": f"{magic}\n{code}"}]}
    )
    (notebook := write(tmp_path, "", "train.ipynb")).write_text(text)
    monkeypatch.setattr(Patch, "remove", lambda self, it, **_: self.replace_statement(it, "if"))
    assert (fix(notebook, "--ignore", "LG001"), notebook.read_text()) == (1, text)
    assert "the result would not parse" in capsys.readouterr().err


def test_the_rows_of_another_draw_are_not_taken_for_the_training_rows(tmp_path):
    program = (
        f"READ\nrows = train_test_split(np.arange(len(df)), shuffle=True)[0]\n{FILL}\n"
        + PARTS.replace(
            "SPLIT", "X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=True)"
        )
    )
    [finding] = leakguard.check(write(tmp_path, program), cache=False)
    edits = "".join(edit.content for edit in finding.fix.edits)
    assert "split_seed" in edits
    assert "iloc[rows]" not in edits

"""Where a repair could change what a program means, the finding keeps its remedy in words."""

import pytest

import leakguard
from tests.fixes.programs import fix, write

SCALE = "scaler = StandardScaler()\nX = scaler.fit_transform(X)"
SEARCH = f'LOAD\n{SCALE}\nsearch = GridSearchCV(SVC(), {{"C": [1]}}, scoring="f1").fit(X, y)'
FILL = 'df["a"] = df["a"].fillna(df["a"].mean())'
PARTS = 'X = df[["a", "b"]]\ny = df["label"]\nSPLIT\nSCORE'

UNSAFE = {
    "another model reads it": f"LOAD\n{SCALE}\nKMeans().fit(X)\nSPLIT\nSCORE",
    "it is saved": f'LOAD\n{SCALE}\nnp.save("X.npy", X)\nSPLIT\nSCORE',
    "it is read after the split": f"LOAD\n{SCALE}\nSPLIT\nSCORE\nall = model.predict(X)",
    "a function reads it": f"def top():\n    return X.max()\nLOAD\n{SCALE}\nSPLIT\nSCORE\ntop()",
    "a lambda reads it": f"top = lambda: X.max()\nLOAD\n{SCALE}\nSPLIT\nSCORE\nmost = top()",
    "it is looked up by name": f'LOAD\n{SCALE}\nSPLIT\nSCORE\nmost = eval("X").max()',
    "a summary of it is kept": f"LOAD\n{SCALE}\nmost = X.max()\nSPLIT\nSCORE\nassert most",
    "rows are picked by it": f"LOAD\n{SCALE}\nkept = X[:, 0] < 3\n"
    "X, y = X[kept], y[kept]\nSPLIT\nSCORE",
    "it runs in one branch": "LOAD\nif input():\n    X = StandardScaler().fit_transform(X)\n"
    "SPLIT\nSCORE",
    "the object is replaced": f"LOAD\n{SCALE}\nscaler = MinMaxScaler()\nSPLIT\nSCORE",
    "it shares a line": "LOAD\nn = 1; X = StandardScaler().fit_transform(X)\nSPLIT\nSCORE",
    "an encoder may meet a new category": "READ\ny = df['label']\n"
    "steps = ColumnTransformer([('n', StandardScaler(), ['b']), "
    "('c', OneHotEncoder(), ['town'])])\n"
    "X = steps.fit_transform(df)\nSPLIT\nSCORE",
    "the columns change": 'LOAD\nsome = ["a"]\nX[some] = StandardScaler().fit_transform(X[some])\n'
    'some.append("b")\nSPLIT\nSCORE',
    "a feature is derived from it": f'READ\n{FILL}\ndf["e"] = df["a"] * 2\n'
    + PARTS.replace('"b"', '"e"'),
    "gaps decide which rows stay": f"READ\n{FILL}\ndf = df.dropna()\n{PARTS}",
    "the frame has another name": f"READ\nsame = df\n{FILL}\n{PARTS}\nsame.to_csv('out.csv')",
    "columns are taken by position": f"READ\n{FILL}\nX = df[['a']]\ny = df.iloc[:, -1]\n"
    "SPLIT\nSCORE",
    "the caller's frame is changed": f"def parts(df):\n    {FILL}\n"
    "    return train_test_split(df[['a']], df['label'])\n"
    "READ\nX_train, X_test, y_train, y_test = parts(df)\nSCORE",
    "a third array is not resampled": "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
    "X_train, X_test, y_train, y_test, wa, wb = train_test_split(X, y, np.ones(160))\nSCORE",
    "the best parameters build a model": f"{SEARCH}\nfinal = SVC(**search.best_params_)",
    "the search is saved": f'{SEARCH}\njoblib.dump(search, "search.joblib")',
    "the search predicts on other rows": f"{SEARCH}\nsearch.predict(np.load('new.npy'))",
    "the last fit was on the labels": "LOAD\nSPLIT\nscaler = StandardScaler()\n"
    "X_train = scaler.fit_transform(X_train)\nscaler.fit(y_train.to_frame())\n"
    "X_test = scaler.fit_transform(X_test)\nSCORE",
    "the two fits see other columns": "LOAD\nSPLIT\nscaler = StandardScaler()\n"
    "X_train[['a']] = scaler.fit_transform(X_train[['a']])\n"
    "X_test[['b']] = scaler.fit_transform(X_test[['b']])\nSCORE",
    "the model is refitted after predicting": "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\n"
    "guess = model.predict(X_test)\nprint(guess)\nmodel.fit(X, y)\nroc_auc_score(y_test, guess)",
    "the model has no probabilities": "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\n"
    "log_loss(y_test, model.predict(X_test))",
    "the threshold is the point": "LOAD\nSPLIT\nSCORE\nfor limit in (0.3, 0.7):\n"
    "    roc_curve(y_test, model.predict_proba(X_test)[:, 1] > limit)",
    "another class is positive": "LOAD\nSPLIT\nmodel = SVC().fit(X_train, y_train)\n"
    "roc_curve(y_test, model.predict(X_test), pos_label=0)",
    "a rebuilt frame's index gives positions": "LOAD\nX, y = X[5:], y[5:]\n"
    "X = pd.DataFrame(StandardScaler().fit_transform(X))\nSPLIT\nSCORE\ny.iloc[X_test.index]",
    "the split counts resampled rows": "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
    "X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=130)\nSCORE",
    "predictions are matched with resampled labels": "LOAD\nX, y = SMOTE().fit_resample(X, y)\n"
    "print(f1_score(y, cross_val_predict(SVC(), X, y)))",
    "a scorer looks into the model": f"LOAD\n{SCALE}\n"
    "cross_val_score(SVC(), X, y, scoring=lambda model, X, y: len(model.support_))",
    "a format names a parameter": f'{SEARCH}\nprint("%(C)s" % search.best_params_)',
    "a parameter's column is an attribute": f"{SEARCH}\n"
    "print(pd.DataFrame(search.cv_results_).param_C)",
    "each set of parameters is looked into": f"{SEARCH}\n"
    'for each in search.cv_results_["params"]:\n    print(each["C"])',
    "a point of the curve stands for recall": "LOAD\nSPLIT\nSCORE\n"
    "fpr, tpr, _ = roc_curve(y_test, model.predict(X_test))\nprint(tpr[1])",
    "what is displayed is saved too": f"LOAD\n{SCALE}\ntop = X.max()\nprint(top)\n"
    "joblib.dump(top, 'top.joblib')\nSPLIT\nSCORE",
    "a function uses the object before the split": f"LOAD\n{SCALE}\n"
    "def scaled(rows):\n    return scaler.transform(rows)\n"
    "joblib.dump(scaled(df), 'all.joblib')\nSPLIT\nSCORE",
    "the training column has another scale": f"READ\n{PARTS.removesuffix('SCORE')}"
    'X_train["a"] = X_train["a"] * 100\nfor name in ["a", "b"]:\n'
    "    X_test[name] = X_test[name].fillna(X_test[name].mode()[0])\nSCORE",
    "the loop goes on to change the column": f"READ\n{PARTS.removesuffix('SCORE')}"
    'for part in [X_train, X_test]:\n    part["a"] = part["a"].fillna(part["a"].mean())\n'
    '    part["a"] = part["a"] * 100\nSCORE',
    "a network's width is written out": 'READ\ny = df["label"]\n'
    'X = TfidfVectorizer().fit_transform(df["town"])\nSPLIT\nSCORE\nlayer = dict(input_dim=6)',
    "the entity column is gone": 'READ\ndf["so_far"] = df.groupby("user_id")["a"].cumsum()\n'
    f'df = df.drop(columns="user_id").dropna()\n{PARTS}',
}


@pytest.mark.parametrize("name", UNSAFE)
def test_no_repair_is_offered_or_made(tmp_path, capsys, name):
    script = write(tmp_path, UNSAFE[name])
    text = script.read_text()
    findings = leakguard.check(script, cache=False)
    assert findings
    assert all(finding.remedy and not finding.fix for finding in findings)
    assert (fix(script, "--verbose"), script.read_text()) == (1, text)
    notes = capsys.readouterr().err
    assert "no repair for" in notes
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

"""Each repaired program is run: it works, leaks no more, and a second `--fix` leaves it alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, train_test_split

from tests.oracle.running import ROWS, alike, changed, leaks, run, table
from tests.repairs.programs import TEST_ROWS, codes, fix, repaired, source, write

FIRST_FOLD = next(KFold(3).split(np.arange(ROWS)))[1]


BEFORE_A_SPLIT = {
    "in one call": """
        LOAD
        scaler = StandardScaler()
        X = scaler.fit_transform(X)  # keep me
        SPLIT
        SCORE
    """,
    "in two calls, under a new name": """
        LOAD
        scaler = MinMaxScaler().fit(X)
        scaled = scaler.transform(X.astype(float))
        X_train, X_test, y_train, y_test = train_test_split(scaled, y, random_state=0)
        SCORE
    """,
    "an object with no name": """
        READ
        y = df["label"]
        X = SimpleImputer().fit_transform(df.drop(columns=["label", "town"]))
        SPLIT
        SCORE
    """,
    "a function": """
        LOAD
        X = preprocessing.scale(X)
        SPLIT
        SCORE
    """,
    "a chain of steps": """
        READ
        X, y = df[["a", "b", "c", "d"]], df["label"]
        X = SimpleImputer().fit_transform(X)
        X = StandardScaler().fit_transform(X)
        X = PCA(n_components=2).fit_transform(X)
        SPLIT
        SCORE
    """,
    "a rebuilt frame": """
        LOAD
        values = StandardScaler().fit_transform(X)
        scaled = pd.DataFrame(values, columns=X.columns)
        X_train, X_test, y_train, y_test = train_test_split(scaled, y, random_state=0)
        assert X_train.index.equals(y_train.index) and X_test.index.equals(y_test.index)
        assert list(X_test.columns) == ["a", "b", "c", "d"]
        SCORE
    """,
    "some columns in place": """
        READ
        numeric = ["b", "c"]
        scaler = StandardScaler()
        df[numeric] = scaler.fit_transform(df[numeric])
        df["a"] = df["a"].fillna(0)
        df = pd.get_dummies(df, columns=["town"])
        X = df.drop("label", axis=1)
        y = df["label"]
        SPLIT
        assert abs(X_train["b"].mean()) < 0.5
        SCORE
    """,
    "a new column": """
        READ
        amount = df["b"].values
        df["size"] = StandardScaler().fit_transform(amount.reshape(-1, 1))
        print(df.head())
        X, y = df[["size", "c"]], df["label"]
        SPLIT
        SCORE
    """,
    "a copy": """
        LOAD
        original = X
        X = original.copy()
        X[["b"]] = MinMaxScaler().fit_transform(original[["b"]])
        SPLIT
        SCORE
    """,
    "a whole frame that is split": """
        READ
        df[["b", "c"]] = StandardScaler().fit_transform(df[["b", "c"]])
        train, test = train_test_split(df, random_state=0)
        model = LogisticRegression().fit(train[["b", "c"]], train["label"])
        print(f1_score(test["label"], model.predict(test[["b", "c"]])))
    """,
    "with its columns and its object used later": """
        LOAD
        scaler = StandardScaler()
        scaled = pd.DataFrame(scaler.fit_transform(X), columns=X.columns, index=X.index)
        X_train, X_test, y_train, y_test = train_test_split(scaled, y, random_state=0)
        SCORE
        weights = pd.Series(model.coef_[0], index=scaled.columns)
        assert np.allclose(scaler.transform(X.loc[X_test.index]), X_test)
    """,
    "within the split's call, under another name": """
        from sklearn.model_selection import train_test_split as cut
        LOAD
        X_train, X_test, y_train, y_test = cut(MinMaxScaler().fit_transform(X), y, random_state=0)
        SCORE
    """,
    "text": """
        READ
        y = df["label"]
        texts = "town" + df["town"] + " size" + df["d"].round().astype(str)
        X = TfidfVectorizer().fit_transform(texts).toarray()
        SPLIT
        SCORE
    """,
    "an object that is used before the split": """
        LOAD
        scaler = StandardScaler()
        new = X.head(3)
        X = scaler.fit_transform(X)
        new = scaler.transform(new)
        joblib.dump(scaler, "scaler.joblib")
        SPLIT
        assert joblib.load("scaler.joblib").n_samples_seen_ == scaler.n_samples_seen_
        SCORE
    """,
    "a split that is returned": """
        def prepare(df):
            X = df[["b", "c", "d"]]
            X = StandardScaler().fit_transform(X)
            return train_test_split(X, df["label"], random_state=0)

        X_train, X_test, y_train, y_test = prepare(pd.read_csv("data.csv"))
        SCORE
    """,
    "an attribute": """
        class Preparation:
            def __init__(self):
                self.scaler = StandardScaler()
                self.seed = 0

            def parts(self, X, y):
                X = self.scaler.fit_transform(X)
                Xa, Xb, ya, yb = train_test_split(X, y, random_state=self.seed)
                return Xa, Xb, ya, yb

        LOAD
        X_train, X_test, y_train, y_test = Preparation().parts(X, y)
        SCORE
    """,
    "a validation set cut from the training part": """
        LOAD
        X = StandardScaler().fit_transform(X)
        SPLIT
        X_train, X_val, y_train, y_val = train_test_split(X_train, y_train, random_state=1)
        SCORE
        print(f1_score(y_val, model.predict(X_val)))
    """,
    "a search on the training part": """
        LOAD
        X = StandardScaler().fit_transform(X)
        SPLIT
        search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=KFold(3), scoring="f1")
        search.fit(X_train, y_train)
        print(f1_score(y_test, search.predict(X_test)))
    """,
}

SELECTIONS = {
    "a selector": """
        LOAD
        X = SelectKBest(k=2).fit_transform(X, y)
        SPLIT
        SCORE
    """,
    "the columns that it supports": """
        LOAD
        selector = SelectKBest(k=2)
        selector.fit(X, y)
        chosen = X.columns[selector.get_support()]
        X = X[chosen]
        SPLIT
        assert list(X_test.columns) == list(chosen)
        SCORE
    """,
}

STATISTICS = {
    "a fill": """
        READ
        df["a"] = df["a"].fillna(df["a"].median())
        X = df[["a", "b"]]
        y = df["label"]
        SPLIT
        SCORE
    """,
    "a fill of every column, in place": """
        READ
        X, y = df[["a", "b"]].copy(), df["label"]
        X.fillna(X.mean(), inplace=True)
        SPLIT
        SCORE
    """,
    "a loop of fills": """
        READ
        for column in ["a", "b"]:
            df[column] = df[column].fillna(df[column].mean())
        X = df.drop(columns=["label", "town"])
        y = df["label"]
        SPLIT
        SCORE
    """,
    "a z-score": """
        LOAD
        X = (X - X.mean()) / X.std()
        SPLIT
        SCORE
    """,
    "named moments of an array": """
        LOAD
        X = X.to_numpy()
        centre = np.mean(X, axis=0)
        spread = X.std(axis=0) + 1e-9
        X = (X - centre) / spread
        SPLIT
        SCORE
    """,
}

BEFORE_FOLDS = {  # and other splits that hold out the first third
    "cross-validation": """
        LOAD
        X = StandardScaler().fit_transform(X)
        print(cross_val_score(LogisticRegression(), X, y, cv=KFold(3), scoring="f1"))
    """,
    "with a final fit": """
        LOAD
        scaler = StandardScaler()
        X = scaler.fit_transform(X)
        model = LogisticRegression()
        print(cross_val_score(estimator=model, X=X, y=y, cv=KFold(3), scoring="f1"))
        model.fit(X, y)
        assert abs(X.mean()) < 1e-9
    """,
    "some columns": """
        LOAD
        X[["b", "c"]] = MinMaxScaler().fit_transform(X[["b", "c"]])
        print(cross_val_score(LogisticRegression(), X, y, cv=KFold(3), scoring="f1"))
    """,
    "a search": """
        LOAD
        pca = PCA(n_components=2)
        reduced = pca.fit_transform(X)
        grid = [{"C": [1, 2]}, dict(C=[3], tol=[0.1])]
        search = GridSearchCV(LogisticRegression(), grid, cv=KFold(3), scoring="f1")
        result = search.fit(reduced, y)
        assert result.best_params_["C"] in (1, 2, 3)
        assert search.best_estimator_.coef_.shape == (1, 2)
    """,
    "a search whose grid is used elsewhere": """
        LOAD
        X = StandardScaler().fit_transform(X)
        grid = {"C": [1, 2]}
        search = GridSearchCV(LogisticRegression(), grid, cv=KFold(3), scoring="f1").fit(X, y)
        assert grid["C"] == [1, 2]
    """,
    "within the call": """
        LOAD
        scaler = StandardScaler().fit(X)
        search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=KFold(3), scoring="f1")
        search.fit(scaler.transform(X), y)
    """,
    "a mask of the held-out rows": """
        LOAD
        X = StandardScaler().fit_transform(X)
        held = np.arange(len(y)) < 40
        X_test, X_train = X[held], X[~held]
        y_test, y_train = y[held], y[~held]
        SCORE
    """,
    "a function around it": """
        def evaluate(rows, model, labels):
            return cross_val_score(model, rows, labels, cv=KFold(3), scoring="f1").mean()

        LOAD
        X = StandardScaler().fit_transform(X)
        print(evaluate(X, LogisticRegression(), labels=y))
    """,
    "slices, with sizes read on the way": """
        LOAD
        X, y = X.iloc[::-1], y.iloc[::-1]
        scaler = StandardScaler()
        X = scaler.fit_transform(X)
        cut = len(X) * 2 // 3
        X_train = X[:cut]
        X_test = X[cut:]
        y_train, y_test = y[:cut], y[cut:]
        assert X.shape[1] == X_train.shape[1]
        SCORE
    """,
    "a loop": """
        LOAD
        X = StandardScaler().fit_transform(X)
        for first, second in KFold(3).split(X):
            X_train, X_test = X[first], X[second]
            model = LogisticRegression().fit(X_train, y.iloc[first])
            print(f1_score(y.iloc[second], model.predict(X_test)))
    """,
}


def cases(*groups):
    return [
        pytest.param(program, code, rows, id=name)
        for programs, code, rows in groups
        for name, program in programs.items()
    ]


@pytest.mark.parametrize(
    ("program", "code", "held_out"),
    cases(
        (BEFORE_A_SPLIT, "LG101", TEST_ROWS),
        (SELECTIONS, "LG103", TEST_ROWS),
        (STATISTICS, "LG102", TEST_ROWS),
        (BEFORE_FOLDS, "LG101", FIRST_FOLD),
    ),
)
def test_held_out_rows_no_longer_shape_the_training_matrix(tmp_path, program, code, held_out):
    assert leaks(write(tmp_path, program), held_out)
    assert not leaks(repaired(tmp_path, program, code), held_out)


def test_the_repair_reads_as_its_author_would_write_it(tmp_path):
    script = repaired(tmp_path, BEFORE_A_SPLIT["in one call"], "LG101")
    assert script.read_text() == source("""
        LOAD
        scaler = StandardScaler()
        SPLIT
        X_train = scaler.fit_transform(X_train)  # keep me
        X_test = scaler.transform(X_test)
        SCORE
    """)


def test_a_display_of_the_moved_value_shows_what_it_did(tmp_path):
    program = """
        LOAD
        X = StandardScaler().fit_transform(X)
        print(X[:2])
        SPLIT
        SCORE
    """
    before = run(write(tmp_path, program), table()).output
    script = repaired(tmp_path, program, "LG101")
    assert run(script, table()).output.splitlines()[:2] == before.splitlines()[:2]
    assert not leaks(script, TEST_ROWS)


def test_a_search_behind_a_test_set_is_given_unprepared_rows_throughout(tmp_path):
    program = """
        LOAD
        SPLIT
        scaler = StandardScaler()
        X_train = scaler.fit_transform(X_train)
        X_test = scaler.transform(X_test)
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=KFold(3), scoring="f1")
        search.fit(X_train, y_train)
        best = search.best_estimator_
        print(f1_score(y_test, best.predict(X_test)))
    """
    before = run(write(tmp_path, program), table())
    script = repaired(tmp_path, program, "LG107")
    assert alike(run(script, table()).judged[-1], before.judged[-1])
    assert not leaks(script, train_test_split(np.arange(ROWS), random_state=0)[0][:30])


@pytest.mark.parametrize(
    "evaluation",
    [
        "print(cross_val_score(LogisticRegression(), X, y, cv=5).mean())",
        "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)\n"
        "print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))",
    ],
)
def test_selected_noise_scores_near_chance_once_it_is_repaired(tmp_path, evaluation):
    script = write(
        tmp_path,
        "chance = np.random.default_rng(1)\n"
        "X, y = chance.standard_normal((200, 10_000)), chance.integers(0, 2, 200)\n"
        f"X = SelectKBest(k=25).fit_transform(X, y)\n{evaluation}",
    )
    assert float(run(script, table()).output) > 0.72
    assert fix(script) == 0
    assert float(run(script, table()).output) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("code", "step"),
    [
        ("LG203", "X, y = SMOTE(random_state=0).fit_resample(X, y)"),
        ("LG403", "X, y = RandomUnderSampler(random_state=0).fit_resample(X, y)"),
        (
            "LG203",
            "X = StandardScaler().fit_transform(X)\n"
            "X, y = RandomOverSampler(random_state=0).fit_resample(X, y)",
        ),
    ],
)
@pytest.mark.parametrize(
    ("evaluation", "held_out"),
    [
        ("SPLIT\nSCORE", TEST_ROWS),
        (
            'print(cross_val_score(LogisticRegression(), X, y, cv=KFold(3), scoring="f1"))',
            FIRST_FOLD,
        ),
    ],
)
def test_only_training_rows_are_resampled(tmp_path, code, step, evaluation, held_out):
    script = repaired(tmp_path, f"LOAD\n{step}\n{evaluation}", code)
    result = run(script, table())
    assert len(result.judged[0]) == len(held_out)
    assert len(result.trained[0]) != ROWS - len(held_out)
    assert not leaks(script, held_out)


def test_a_resampled_test_set_is_left_as_it_was(tmp_path):
    program = "LOAD\nSPLIT\nX_test, y_test = SMOTE().fit_resample(X_test, y_test)\nSCORE"
    assert len(run(repaired(tmp_path, program, "LG403"), table()).judged[0]) == len(TEST_ROWS)


ENCODINGS = {
    "LG104": "X = encoder.fit_transform(X, y)\nSPLIT",
    "LG104 in two calls": "encoder.fit(X, y)\nX = encoder.transform(X)\nSPLIT",
    "LG105": "SPLIT\nencoder.fit(X_train, y_train)\n"
    "X_train = encoder.transform(X_train)\nX_test = encoder.transform(X_test)",
}


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("encoder", ["TargetEncoder(cv=KFold(3))", "ce.TargetEncoder()"])
def test_a_target_encoding_holds_neither_held_out_labels_nor_a_rows_own(tmp_path, name, encoder):
    program = (
        f'READ\nX = df[["town"]]\ny = df["label"]\nencoder = {encoder}\n{ENCODINGS[name]}\nSCORE'
    )
    script = repaired(tmp_path, program, name[:5])
    assert not leaks(script, TEST_ROWS, labels=True)
    before = run(script, table())
    first = before.variables["y_train"].index[:1]
    after = run(script, changed(table(), first, labels=True))
    assert alike(before.trained[0][:1], after.trained[0][:1])


REFITS = {
    "the same object": """
        scaler = StandardScaler()
        X_train = scaler.fit_transform(X_train)
        X_test = scaler.fit_transform(X_test)
    """,
    "two calls": """
        scaler = StandardScaler()
        scaler.fit(X_train)
        X_train = scaler.transform(X_train)
        scaler.fit(X_test)
        X_test = scaler.transform(X_test)
    """,
    "a second object": """
        first = StandardScaler()
        second = StandardScaler()
        X_train = first.fit_transform(X_train)
        X_test = second.fit_transform(X_test)
    """,
    "objects with no name": """
        X_train = StandardScaler().fit_transform(X_train)
        X_test = StandardScaler().fit_transform(X_test)
    """,
    "column by column": """
        scaler = StandardScaler()
        for column in X_train.columns:
            X_train[[column]] = scaler.fit_transform(X_train[[column]])
            X_test[[column]] = scaler.fit_transform(X_test[[column]])
    """,
    "a z-score in place": """
        X_train -= X_train.mean()
        X_train /= X_train.std(ddof=0)
        X_test -= X_test.mean()
        X_test /= X_test.std(ddof=0)
    """,
    "a z-score": """
        X_train = (X_train - X_train.mean()) / X_train.std(ddof=0)
        X_test = (X_test - X_test.mean()) / X_test.std(ddof=0)
    """,
}


@pytest.mark.parametrize("name", REFITS)
def test_held_out_rows_get_the_training_scale(tmp_path, name):
    steps = source(REFITS[name]).split("\n\n")[-1]
    result = run(repaired(tmp_path, f"LOAD\nSPLIT\n{steps}SCORE", "LG106"), table())
    train, test = train_test_split(result.variables["X"], random_state=0)
    assert alike(result.judged[0], ((test - train.mean()) / train.std(ddof=0)).to_numpy())


def test_each_call_of_a_helper_gets_the_training_statistic(tmp_path):
    program = """
        def shrink(rows, column, most):
            rows[column] = rows[column] / most
            return rows

        LOAD
        SPLIT
        X_train = shrink(X_train, "b", X_train["b"].max())
        X_train = shrink(X_train, "c", X_train["c"].max())
        X_test = shrink(X_test, "b", X_test["b"].max())
        X_test = shrink(X_test, "c", X_test["c"].max())
        SCORE
    """
    result = run(repaired(tmp_path, program, "LG106"), table())
    train, test = train_test_split(table()[["b", "c"]], random_state=0)
    assert alike(result.judged[0][:, 1:3], (test / train.max()).to_numpy())


@pytest.mark.parametrize(
    ("feature", "statistic"),
    [
        ('{0}["town"].map({0}["town"].value_counts())', "size"),
        ('{0}.groupby(["town"])["b"].transform("nunique")', "nunique"),
        ('{0}.groupby("town")["b"].transform("mean")', "mean"),
    ],
)
def test_held_out_categories_are_looked_up_in_the_training_table(tmp_path, feature, statistic):
    program = f"""
        READ
        train, test = train_test_split(df, random_state=0)
        train["e"] = {feature.format("train")}
        test["e"] = {feature.format("test")}
        model = LogisticRegression().fit(train[["e"]], train["label"])
        print(f1_score(test["label"], model.predict(test[["e"]])))
    """
    frame = table()
    frame.loc[TEST_ROWS[0], "town"] = "new"
    result = run(repaired(tmp_path, program, "LG106", frame), frame)
    train, test = train_test_split(frame, random_state=0)
    known = train.groupby("town")["b"].agg(statistic)
    fallback = train["b"].mean() if statistic == "mean" else 0
    assert list(result.judged[0][:, 0]) == [known.get(town, fallback) for town in test["town"]]


def test_a_refit_of_the_best_model_resamples_once(tmp_path):
    program = """
        LOAD
        SPLIT
        X_more, y_more = SMOTE(random_state=0).fit_resample(X_train, y_train)
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=KFold(3), scoring="f1")
        search.fit(X_more, y_more)
        best = search.best_estimator_
        best.fit(X_more, y_more)
        print(f1_score(y_test, best.predict(X_test)), best.coef_)
    """
    before = run(write(tmp_path, program), table())
    script = repaired(tmp_path, program, "LG203")
    assert run(script, table()).output == before.output
    assert not leaks(script, train_test_split(np.arange(ROWS), random_state=0)[0][:30])


def test_held_out_gaps_get_the_training_median(tmp_path):
    program = """
        READ
        train, test = train_test_split(df, random_state=0)
        test["a"] = test["a"].fillna(test["a"].median())
        model = LogisticRegression().fit(train[["a"]].fillna(0), train["label"])
        print(f1_score(test["label"], model.predict(test[["a"]])))
    """
    variables = run(repaired(tmp_path, program, "LG106"), table()).variables
    gaps = variables["test"]["a"][variables["df"]["a"].isna()]
    assert set(gaps) == {variables["train"]["a"].median()}


@pytest.mark.parametrize(
    ("model", "lines", "metric", "method"),
    [
        (
            "LogisticRegression()",
            "result = roc_auc_score(y_test, model.predict(X_test))",
            roc_auc_score,
            "predict_proba",
        ),
        (
            "SVC()",
            "result = roc_auc_score(model.predict(X_test), y_test)",
            roc_auc_score,
            "decision_function",
        ),
        (
            "make_pipeline(StandardScaler(), LogisticRegression())",
            "guess = model.predict(X_test)\nprint(f1_score(y_test, guess))\n"
            "result = log_loss(y_test, guess)",
            log_loss,
            "predict_proba",
        ),
        (
            "LogisticRegression()",
            "guess = (model.predict_proba(X_test)[:, 1] > 0.5).astype(int)\n"
            "result = roc_auc_score(y_test, guess)",
            roc_auc_score,
            "predict_proba",
        ),
    ],
)
def test_a_metric_is_given_scores(tmp_path, model, lines, metric, method):
    program = f"LOAD\nSPLIT\nmodel = {model}.fit(X_train, y_train)\n{lines}"
    variables = run(repaired(tmp_path, program, "LG402"), table()).variables
    scores = getattr(variables["model"], method)(variables["X_test"])
    expected = metric(variables["y_test"], scores[:, 1] if scores.ndim == 2 else scores)
    assert variables["result"] == pytest.approx(expected)


def test_out_of_fold_classes_become_out_of_fold_scores(tmp_path):
    program = "LOAD\nguess = cross_val_predict(SVC(), X, y, cv=3)\nresult = roc_auc_score(y, guess)"
    variables = run(repaired(tmp_path, program, "LG402"), table()).variables
    assert len(set(variables["guess"])) == ROWS


SPLITS = {
    "a hold-out": "SPLIT\nSCORE",
    "a number of folds": 'print(cross_val_score(LogisticRegression(), X, y, cv=3, scoring="f1"))',
    "a search": "folds = StratifiedKFold(3, shuffle=True, random_state=0)\n"
    'search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=folds, scoring="f1")\n'
    "search.fit(X, y)",
}
NUMBERED = 'READ\nX = df[["b", "c"]]\ny = df["label"]\n'  # `b` tells the model's rows apart


@pytest.mark.parametrize("name", SPLITS)
def test_no_entity_is_left_on_both_sides(tmp_path, name):
    frame = table().assign(b=np.arange(ROWS) % 20, user_id=np.arange(ROWS) % 20)
    result = run(repaired(tmp_path, NUMBERED + SPLITS[name], "LG202", frame), frame)
    assert set(result.trained[0][:, 0]).isdisjoint(result.judged[0][:, 0])


@pytest.mark.parametrize("name", SPLITS)
@pytest.mark.parametrize("read", ["READ", 'READ\ndf = df.sort_values("date")'])
def test_the_model_is_judged_on_later_rows(tmp_path, name, read):
    days = np.random.default_rng(0).permutation(ROWS)
    frame = table().assign(b=days, date=pd.Timestamp("2024") + pd.to_timedelta(days, "D"))
    program = NUMBERED.replace("READ", read) + SPLITS[name]
    result = run(repaired(tmp_path, program, "LG201", frame), frame)
    assert result.trained[0][:, 0].max() < result.judged[0][:, 0].min()


def test_a_new_name_or_import_captures_nothing(tmp_path):
    program = """
        LOAD
        scaler = make_pipeline = "mine"
        X = StandardScaler().fit_transform(X)
        print(cross_val_score(LogisticRegression(), X, y, cv=KFold(3), scoring="f1"))
        SPLIT
        SCORE
    """
    script = write(tmp_path, program)
    script.write_text(
        script.read_text().replace("from sklearn.pipeline import make_pipeline\n", "")
    )
    fix(script)
    variables = run(script, table()).variables
    assert (codes(script), variables["scaler"], variables["make_pipeline"]) == ([], "mine", "mine")

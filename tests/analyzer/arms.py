"""Programs with one `if`, assembled from statements that could stand in either arm."""

from itertools import combinations
from textwrap import dedent, indent
from typing import NamedTuple

from hypothesis import strategies as st

from tests.analyzer.marked import imports_for


class Family(NamedTuple):
    """Any of the steps can follow the setup or each other, and any ending can follow them."""

    setup: str
    steps: list[str]
    endings: list[str]


READ = 'df = pd.read_csv("rows.csv")\nX, y = df.drop(columns="y"), df["y"]\n'
SPLIT = "a, b, ya, yb = train_test_split(X, y)\n"
SCORE = "print(Ridge().fit(a, ya).score(b, yb))"

FAMILIES = {
    "splits": Family(
        READ + SPLIT,
        [
            "a, b, ya, yb = train_test_split(X, y, random_state=1)",
            "a, b, ya, yb = train_test_split(X, y, shuffle=False)",
            "a, b, ya, yb = X[:800], X[800:], y[:800], y[800:]",
            "a, b, ya, yb = X[:800], X[600:], y[:800], y[600:]",
            "a, b, ya, yb = train_test_split(StandardScaler().fit_transform(X), y)",
            "a, ya = X, y",
            'b = pd.read_csv("test.csv")\nyb = b.pop("y")',
            'df = df.sort_values("date")\na, b, ya, yb = train_test_split(df[["x"]], df["y"])',
        ],
        [SCORE, "b = MinMaxScaler().fit_transform(b)\n" + SCORE],
    ),
    "preparation": Family(
        READ + SPLIT + "scaler = StandardScaler().fit(a)",
        [
            "scaler.fit(X)",
            "scaler.fit(a)",
            "scaler = MinMaxScaler().fit(b)",
            "scaler = RobustScaler().fit(a)",
            "a, b = a.fillna(X.mean()), b.fillna(X.mean())",
            "a, b = a.fillna(a.mean()), b.fillna(a.mean())",
            "b = b.fillna(b.median())",
            "a, ya = SMOTE().fit_resample(a, ya)",
            "b, yb = SMOTE().fit_resample(b, yb)",
        ],
        [
            "print(f1_score(yb, SVC().fit(scaler.transform(a), ya).predict(scaler.transform(b))))",
            'print(cross_val_score(SVC(), scaler.transform(a), ya, scoring="f1"))',
        ],
    ),
    "columns": Family(
        READ,
        [
            'X = df.drop(columns="y")',
            "X = df.copy()",
            'X = df[["x", "city"]]',
            'X["ratio"] = df["y"] / df["x"]',
            'X["ratio"] = df["z"] / df["x"]',
            'X["level"] = df.groupby("city")["y"].transform("mean")',
            'X["x"] = df["x"].fillna(df["x"].mean())',
            'y = df["z"]',
        ],
        [SPLIT + SCORE, "print(cross_val_score(Ridge(), X, y))"],
    ),
    "keras": Family(
        READ + SPLIT + "net = keras.Sequential([keras.layers.Dense(1)])\n"
        'best = keras.callbacks.ModelCheckpoint("best.h5", save_best_only=True)',
        [
            "net.fit(a, ya)",
            "net.fit(X, y)",
            "net.fit(a, ya, validation_data=(b, yb), callbacks=[best])",
            "net.fit(a, ya, validation_split=0.2, callbacks=[best])",
            "net.fit(a, ya, validation_data=(b, yb), callbacks=[keras.callbacks.EarlyStopping()])",
            'net.load_weights("best.h5")',
            'net.fit(a, ya)\nnet.load_weights("other.h5")\nprint(net.evaluate(b, yb))',
            'net = keras.models.load_model("best.h5")',
        ],
        ["print(net.evaluate(b, yb))", 'net.load_weights("best.h5")\nprint(net.evaluate(b, yb))'],
    ),
    "torch": Family(
        'X, y = torch.load("x.pt"), torch.load("y.pt")\n' + SPLIT + "net = nn.Linear(8, 1)\n"
        "criterion, best, state = nn.MSELoss(), 1e9, net.state_dict()",
        [
            "for epoch in range(9):\n    criterion(net(a), ya).backward()",
            "for epoch in range(9):\n    criterion(net(X), y).backward()",
            *(
                dedent(f"""\
                for epoch in range(9):
                    criterion(net(a), ya).backward()
                    loss = criterion(net(b), yb).item()
                    if loss < best:
                        best = loss
                        {keep}""")
                for keep in ("state = net.state_dict()", 'torch.save(net.state_dict(), "best.pt")')
            ),
            "net.load_state_dict(state)",
            'net.load_state_dict(torch.load("best.pt"))',
            'net.load_state_dict(torch.load("other.pt"))\nprint(r2_score(yb, net(b)))',
            "net = nn.Linear(8, 1)",
        ],
        [
            "print(r2_score(yb, net(b)))",
            'net.load_state_dict(torch.load("best.pt"))\nprint(r2_score(yb, net(b)))',
        ],
    ),
    "files": Family(
        READ + SPLIT,
        [
            'df.to_csv("clean.csv")',
            'df.fillna(df.mean()).to_csv("clean.csv")',
            'df.fillna(df.median()).to_csv("other.csv")',
            'df = pd.read_csv("clean.csv")\n'
            'print(cross_val_score(Ridge(), df.drop(columns="y"), df["y"]))',
            'joblib.dump(Ridge().fit(X, y), "model.joblib")',
            'joblib.dump(Ridge().fit(a, ya), "model.joblib")',
            'print(joblib.load("model.joblib").score(b, yb))',
        ],
        [
            'clean = pd.read_csv("clean.csv")\n'
            'print(cross_val_score(Lasso(), clean[["x"]], clean["y"]))',
            'print(r2_score(yb, joblib.load("model.joblib").predict(b)))',
        ],
    ),
    "searches": Family(
        READ + SPLIT + 'model, grid = Ridge().fit(a, ya), {"alpha": [1, 9]}',
        [
            "model = GridSearchCV(Ridge(), grid).fit(a, ya)",
            "model = GridSearchCV(Ridge(), grid).fit(X, y)",
            "model = Ridge(**GridSearchCV(Ridge(), grid).fit(b, yb).best_params_).fit(a, ya)",
            "scores = [Ridge(alpha).fit(a, ya).score(b, yb) for alpha in range(9)]\n"
            "model = Ridge(np.argmax(scores)).fit(a, ya)",
            "model = Lasso().fit(a, ya)",
            "model = XGBRegressor(early_stopping_rounds=5).fit(a, ya, eval_set=[(b, yb)])",
            "print(model.score(a, ya))",
        ],
        ["print(model.score(b, yb))", "print(cross_val_score(model, X, y))"],
    ),
    "class_weights": Family(
        READ + SPLIT + "model, weights, metric = SVC(), None, accuracy_score",
        [
            'model = SVC(class_weight="balanced")',
            "model = LogisticRegression()",
            'model.set_params(class_weight="balanced")',
            'weights = "balanced"',
            "weights = {0: 1, 1: 1}",
            "metric = f1_score",
            "metric = roc_auc_score",
            "print(accuracy_score(yb, GaussianNB().fit(a, ya).predict(b)))",
            "print(recall_score(yb, model.fit(a, ya).predict(b)))",
        ],
        [
            "print(metric(yb, model.fit(a, ya).predict(b)))",
            "print(SVC(class_weight=weights).fit(a, ya).score(b, yb))",
        ],
    ),
}

TESTS = ["input()", "len(sys.argv) > 1", 'os.environ.get("MODE") == "quick"']
EXITS = ["return", "raise SystemExit"]


def assemble(family, test, then, otherwise, ending):
    """The program's text. One that returns early is the body of a function."""
    arms = [indent("\n".join(arm) or "pass", "    ") for arm in (then, otherwise)]
    text = f"{family.setup.strip()}\nif {test}:\n{arms[0]}\nelse:\n{arms[1]}\n{ending}\n"
    if "return" in (*then, *otherwise):
        text = f"def main():\n{indent(text, '    ')}main()\n"
    return imports_for(text) + text


def single_step_programs(family):
    """Every pair of arms with at most one step each, before every ending."""
    for then, otherwise in combinations([[], *([step] for step in family.steps)], 2):
        for ending in family.endings:
            yield assemble(family, TESTS[0], then, otherwise, ending)


@st.composite
def programs(draw, family):
    def arm():
        steps = draw(st.lists(st.sampled_from(family.steps), max_size=2, unique=True))
        leaves = draw(st.sampled_from([False, False, False, True]))
        return [*steps, draw(st.sampled_from(EXITS))] if leaves else steps

    ending = draw(st.sampled_from([*family.endings, ""]))
    return assemble(family, draw(st.sampled_from(TESTS)), arm(), arm(), ending)

"""Programs to repair, written without their imports, and how they are checked."""

from textwrap import dedent

import numpy as np
from sklearn.model_selection import train_test_split

import leakguard
from leakguard.frontends.cli import main
from tests.oracle.programs import IMPORTS, with_imports
from tests.oracle.running import ROWS, run, table

TEST_ROWS = train_test_split(np.arange(ROWS), random_state=0)[1]

KNOWN = {
    **IMPORTS,
    "ce": "import category_encoders as ce",
    "Counter": "from collections import Counter",
    "Pipeline": "from sklearn.pipeline import Pipeline",
    "joblib": "import joblib",
    "SMOTE": "from imblearn.over_sampling import SMOTE",
    "RandomUnderSampler": "from imblearn.under_sampling import RandomUnderSampler",
    "preprocessing": "from sklearn import preprocessing",
    **{
        name: f"from sklearn.{module} import {name}"
        for module, names in {
            "cluster": "KMeans",
            "compose": "ColumnTransformer",
            "feature_extraction.text": "TfidfVectorizer",
            "manifold": "TSNE",
            "metrics": "log_loss recall_score roc_auc_score roc_curve",
            "model_selection": "StratifiedKFold cross_val_predict",
            "neighbors": "KNeighborsClassifier",
            "preprocessing": "OneHotEncoder TargetEncoder",
            "svm": "SVC",
        }.items()
        for name in names.split()
    },
}

# A line that is one of these words stands for its code.
PIECES = {
    "READ": 'df = pd.read_csv("data.csv")',
    "LOAD": 'df = pd.read_csv("data.csv")\nX = df[["a", "b", "c", "d"]].fillna(0)\ny = df["label"]',
    "SPLIT": "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)",
    "SCORE": "model = LogisticRegression().fit(X_train, y_train)\n"
    "print(f1_score(y_test, model.predict(X_test)))",
}
SCALE = "scaler = StandardScaler()\nX = scaler.fit_transform(X)"
FILL = 'df["a"] = df["a"].fillna(df["a"].mean())'


def source(program):
    lines = [PIECES.get(line, line) for line in dedent(program).strip("\n").split("\n")]
    return with_imports("\n".join(lines), KNOWN)


def write(folder, program, name="train.py"):
    (folder / "pyproject.toml").touch()
    (folder / name).write_text(source(program))
    return folder / name


def codes(path):
    return sorted(finding.code for finding in leakguard.check(path, cache=False))


def fix(path, *options):
    return main(["check", "--no-cache", "--fix", *options, str(path)])


def repaired(folder, program, code, frame=None):
    script = write(folder, program)
    frame = table() if frame is None else frame
    run(script, frame)
    offered = [it for it in leakguard.check(script, cache=False) if it.code == code and it.fix]
    assert offered
    assert fix(script) == 0, script.read_text()
    text = script.read_text()
    assert (fix(script), script.read_text()) == (0, text)
    with leakguard.audit() as audit:
        run(script, frame)
    assert audit.findings == [], text
    return script

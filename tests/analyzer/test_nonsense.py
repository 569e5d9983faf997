"""Any call with any arguments may be silent, but never an internal error."""

import random

import leakguard
from leakguard.libraries import public_names, specs

PRELUDE = """
import pandas as pd, numpy as np, polars as pl, sklearn
df = pd.read_csv("a.csv")
a, b, ya, yb = train_test_split(df.drop(columns="y"), df["y"])
model = LogisticRegression().fit(a, ya)
pipe = make_pipeline(StandardScaler(), Ridge())
class Own:
    def fit(self, X, y=None): return self
    def __getitem__(self, i): return a[i], ya[i]
v0 = v1 = v2 = v3 = df
"""
ATOMS = """
df;a;b;ya;yb;model;pipe;v0;v1;v2;v3;v0;v1;v2;v3
;unknown;None;0;1;-1;0.5;True;"y";"";"a/b.csv";[];();{}
;["y", "z"];[a, b];(a, ya);[(b, yb)];{"y": "mean"};{"k": a};df.columns;df.index;df.y;df.y > 0
;len(df);df.groupby("k");df.mean();df.groupby("k").y.mean();model.predict(b);lambda r: r
;Own();Own;KFold()
;pl.col("y");range(3);np.zeros(3);df.values;f"{unknown}_x";[[]];[("n", pipe, [0])];slice;np.mean
""".replace("\n", "").split(";")
KEYWORDS = """axis columns inplace by on index cv scoring size n frac eval_set callbacks func value
dtype validation_data validation_split params default weights names key""".split()  # noqa: SIM905
OPERATORS = ["+", "-", "*", "/", "%", "&", "|", "<", "==", "in", "and", "**", "@", "is"]
HANDLED = [name for spec in specs() for name in spec.functions]
FUNCTIONS = sorted(name for name in [*HANDLED, *public_names()] if name[-1] not in "@])")
METHODS = sorted({name for spec in specs() for _, name in spec.methods if name.isidentifier()})
ATTRIBUTES = sorted({name for spec in specs() for _, name in spec.attributes})


def statement(pick):
    def atom():
        return f"({pick.choice(ATOMS)})"

    def key():
        return pick.choice([atom(), f"{atom()}:{atom()}", f":, {atom()}", f"{atom()}, {atom()}"])

    given = [atom() for _ in range(pick.randrange(4))]
    given += [f"{name}={atom()}" for name in pick.sample(KEYWORDS, pick.randrange(3))]
    arguments, target = ", ".join(given), f"v{pick.randrange(4)}"
    function, receiver = pick.choice(FUNCTIONS), pick.choice(["df", "model", "pipe"])
    return pick.choice(
        [
            f"import {function.partition('.')[0]}\n{target} = {function}({arguments})",
            f"{target} = {atom()}.{pick.choice(METHODS)}({arguments})",
            f"{target} = {receiver}.{pick.choice(METHODS)}({arguments})",
            f"{target} = {atom()}.{pick.choice(ATTRIBUTES)}[{key()}]",
            f"{target} = {atom()}[{key()}] {pick.choice(OPERATORS)} {atom()}",
            f"{target}{pick.choice(['', '.loc', '.iloc'])}[{key()}] = {atom()}",
            f"for v0, {target} in {atom()}:\n    if {atom()}:\n        v2 = {atom()}",
            f"print(f1_score({atom()}, Ridge().fit({atom()}, {atom()}).predict({atom()})))",
        ]
    )


def write_programs(folder, seeds):
    for seed in seeds:
        pick = random.Random(seed)
        project = folder / str(seed)
        project.mkdir()
        (project / "pyproject.toml").touch()
        (project / "main.py").write_text(PRELUDE + "\n".join(statement(pick) for _ in range(25)))


def test_nonsense_is_analysed_to_its_end(tmp_path):
    write_programs(tmp_path, range(150))
    findings = leakguard.check(tmp_path, select=["ALL"], cache=False)
    assert [(f.span.filename, f.message) for f in findings if f.code == "LG001"] == []
    assert findings, "the programs do reach the rules"


STACKS = """
import pyspark, darts, sktime, prophet, statsforecast, mlforecast, skforecast
import pycaret, autogluon, h2o
s = spark.table("t")
v0, v1 = s.randomSplit([0.8, 0.2])
v2, v3 = pyspark.ml.LinearRegression().fit(v0), pyspark.sql.functions.col("y")
"""
OBJECTS = """
s;s;v3;s.rdd;s.groupBy("k");s.write;spark.read;pyspark.sql.Window.orderBy("date");pyspark.Pipeline()
;pyspark.StandardScaler();pyspark.CrossValidator();pyspark.RegressionEvaluator();prophet.Prophet()
;darts.models.Theta();darts.Scaler();darts.from_dataframe(df);sktime.forecasting.Any();h2o.H2OAutoML()
;mlforecast.MLForecast(model);skforecast.ForecasterDirect();pycaret.regression.setup(df, "y")
;autogluon.TabularPredictor("y");autogluon.TimeSeriesPredictor();h2o.H2OFrame(df)
""".replace("\n", "").split(";")
ACTIONS = """fit transform predict evaluate train forecast backtest gridsearch cross_validation over
agg pivot map zip option load save build setStages predict_model finalize_model alias"""


def test_nonsense_with_the_libraries_that_load_on_first_use(tmp_path):
    late = [spec for spec in specs() if spec.loaded_for]
    for spec in late:
        spec.load_handlers()
    functions = sorted(name for spec in late for name in spec.functions if name[-1] not in "@*])")
    methods = sorted({name for spec in late for _, name in spec.methods}) + ACTIONS.split() * 5
    for seed in range(100):
        pick, lines = random.Random(seed), []
        for _ in range(25):
            given = ", ".join(f"({pick.choice(ATOMS + OBJECTS)})" for _ in range(pick.randrange(4)))
            receiver = pick.choice([*OBJECTS, *["v0", "v1", "v2", "v3"] * 3])
            called = pick.choice([pick.choice(functions), f"{receiver}.{pick.choice(methods)}"])
            result = f"v{pick.randrange(4)}"
            lines += [f"{result} = {called}({given})", f"s.withColumn('z', {result})"]
        (tmp_path / f"{seed}.py").write_text(PRELUDE + STACKS + "\n".join(lines))
    findings = leakguard.check(tmp_path, select=["ALL"], cache=False)
    assert [(f.span.filename, f.message) for f in findings if f.code == "LG001"] == []

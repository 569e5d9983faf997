"""Runs small programs with Spark, and compares what they did with the findings.

A program leaks if its two sides share an `id`, or if its training features change when only the
held-out rows of its file do.
"""

import csv
import importlib
import os
import random
import sys
from datetime import date, timedelta

import pytest
from pyspark.sql import SparkSession, functions

import leakguard
from leakguard.libraries.spark import columns, evaluation, features, models, stages

ROWS, FIRST_HELD_OUT = 60, 45
PRELUDE = """
import pyspark.sql.functions as F
from pyspark.ml import Pipeline
from pyspark.ml.feature import *
from pyspark.ml.regression import LinearRegression
from pyspark.sql import Window
df = spark.read.csv({path!r}, header=True, inferSchema=True)
in_time = Window.orderBy("date")
"""
JUDGE = """
assemble = VectorAssembler(inputCols=["x"], outputCol="features", handleInvalid="skip")
train, test = assemble.transform(train), assemble.transform(test)
error = LinearRegression().fit(train).evaluate(test).rootMeanSquaredError
"""
BY_DATE = """
train, test = df.filter(df.date < "2024-02-15"), df.filter(df.date >= "2024-02-15")
"""
SIDES = {
    "one_split": "train, test = df.randomSplit([0.7, 0.3], 1)",
    "three_parts": "train, _, test = df.randomSplit([0.5, 0.2, 0.3], 1)",
    "one_seed": "train, test = df.randomSplit([0.7, 0.3], 1)[0], df.randomSplit([0.7, 0.3], 1)[1]",
    "two_seeds": "train, test = df.randomSplit([0.7, 0.3], 1)[0], df.randomSplit([0.7, 0.3], 2)[1]",
    "two_samples": "train, test = df.sample(False, 0.7, 1), df.sample(False, 0.3, 2)",
    "subtracted": "train = df.sample(0.7, 1); test = df.subtract(train)",
    "anti_join": "train = df.sample(0.7, 1); test = df.join(train, 'id', 'left_anti')",
    "joined_again": "a, test = df.randomSplit([0.7, 0.3], 1); train = a.union(test)",
    "ranges_apart": "train, test = df.where('id < 40'), df.where(df.id >= 40)",
    "ranges_overlap": "train, test = df.where('id < 40'), df.where(df.id >= 20)",
}
IMPUTER = "Imputer(inputCols=['gaps'], outputCols=['x'])"
PAST = "df.where('date < \"2024-02-15\"')"
PREPARATIONS = {
    "row_by_row": "df = df.withColumn('x', F.log1p('x'))",
    "imputer": f"df = {IMPUTER}.fit(df).transform(df)",
    "imputer_of_the_past": f"df = Pipeline(stages=[{IMPUTER}]).fit({PAST}).transform(df)",
    "unread_output": "df = Imputer(inputCol='gaps', outputCol='z').fit(df).transform(df)",
    "bins": "df = QuantileDiscretizer(numBuckets=4, inputCol='x', outputCol='z').fit(df)"
    ".transform(df).withColumn('x', F.col('z'))",
    "mean": "df = df.withColumn('x', df.x - df.agg(F.avg('x')).first()[0])",
    "quantile": "df = df.withColumn('x', df.x / df.approxQuantile('x', [0.9], 0)[0])",
    "group_window": "df = df.withColumn('x', F.avg('x').over(Window.partitionBy('town')))",
    "group_join": "df = df.drop('x').join(df.groupBy('town').agg(F.max('x').alias('x')), 'town')",
    "query": "df.createOrReplaceTempView('t');"
    "df = spark.sql('SELECT id, date, label, x - avg(x) OVER () AS x FROM t')",
    "lag": "df = df.withColumn('x', F.lag('x').over(in_time))",
    "lead": "df = df.withColumn('x', F.lead('x').over(in_time))",
    "lag_newest_first": "df = df.withColumn('x', F.lag('x').over(Window.orderBy(F.desc('date'))))",
    "running_mean": "df = df.withColumn('x', F.avg('x').over(in_time))",
    "trailing_mean": "df = df.withColumn('x', F.avg('x').over(in_time.rowsBetween(-3, -1)))",
    "centred_mean": "df = df.withColumn('x', F.avg('x').over(in_time.rowsBetween(-1, 1)))",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": os.fspath(tmp_path_factory.mktemp("warehouse")),
        }
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        yield session
        session.stop()


def write_rows(path, held_out_offset=0):
    draw = random.Random(0).random
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "date", "town", "x", "gaps", "label"])
        for row in range(ROWS):
            x = draw() + held_out_offset * (row >= FIRST_HELD_OUT)
            day = date(2024, 1, 1) + timedelta(row)
            writer.writerow([row, day, row % 3, x, x if row % 5 else "", draw()])
    return os.fspath(path)


def run(spark, program, path):
    names = {"spark": spark}
    exec(PRELUDE.format(path=path) + program, names)
    return names


def codes_of(program, folder):
    script = folder / "main.py"
    script.write_text(PRELUDE.format(path="absent.csv") + program + JUDGE)
    return {
        finding.code for finding in leakguard.check(script, extend_select=["LG003"], cache=False)
    }


@pytest.mark.parametrize("name", SIDES)
def test_shared_rows_are_reported(spark, tmp_path, name):
    ran = run(spark, SIDES[name], write_rows(tmp_path / "rows.csv"))
    train, test = ({row.id for row in ran[side].collect()} for side in ("train", "test"))
    assert train
    assert test
    assert codes_of(SIDES[name], tmp_path) == ({"LG204"} if train & test else set())


@pytest.mark.parametrize("name", PREPARATIONS)
def test_features_that_read_held_out_rows_are_reported(spark, tmp_path, name):
    program = PREPARATIONS[name] + BY_DATE
    before, after = (
        dict(run(spark, program, path)["train"].select("id", "x").collect())
        for path in (write_rows(tmp_path / "a.csv"), write_rows(tmp_path / "b.csv", 10))
    )
    assert len(before) == FIRST_HELD_OUT
    codes = codes_of(program, tmp_path)
    assert codes <= {"LG101", "LG102", "LG302"}
    assert bool(codes) == (before != after)


def spark_class(name):
    modules = ("feature", "clustering", "classification", "regression", "evaluation")
    found = (getattr(importlib.import_module(f"pyspark.ml.{m}"), name, None) for m in modules)
    return next(filter(None, found))


def test_stages_that_learn_have_a_fit():
    for role, names in features.FEATURE_STAGES.items():
        for name in set(names.split()) - {"OneHotEncoderEstimator"}:  # of Spark 2
            assert hasattr(spark_class(name), "fit") or role == "stateless-transformer", name


def test_default_columns_and_metrics(spark):
    for name in f"{models.CLASSIFIERS} {models.REGRESSORS} LDA".split():
        stage = spark_class(name)()
        for parameter, default in stages.DEFAULT_COLUMNS.items():
            assert not stage.hasParam(parameter) or stage.getOrDefault(parameter) == default
    for name, (metric, column) in evaluation.EVALUATORS.items():
        evaluator = spark_class(name)()
        assert evaluator.getMetricName() == metric
        assert evaluator.getOrDefault(column) == stages.DEFAULT_COLUMNS[column]


def test_aggregates_exist():
    assert [name for name in columns.AGGREGATES if not hasattr(functions, name)] == []

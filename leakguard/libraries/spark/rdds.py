"""Spark: RDDs of rows, and the models of `pyspark.mllib` that are trained on them."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.symbols import is_known, place_name
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import aggregation, filtering, projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import AGGREGATES
from leakguard.libraries.spark.frames import spark_frame
from leakguard.model.roles import Role

_CLASSIFIERS = "LogisticRegressionWithLBFGS LogisticRegressionWithSGD SVMWithSGD NaiveBayes"
_REGRESSORS = "LinearRegressionWithSGD LassoWithSGD RidgeRegressionWithSGD"
_TREES = "DecisionTree RandomForest GradientBoostedTrees"


class RddRow(Frame):
    """A row, whose fields are taken by name or by place."""

    def item(self, m: Machine, key: Value) -> Value:
        if isinstance(constant(key), str):
            return Frame(self.now.select([key.text()]))
        return Frame(projection.by_position(m, self.now, key))

    def attribute(self, m: Machine, name: str) -> Value:
        return self.item(m, Const(name))


class Rdd(Value):
    def __init__(self, table: Table) -> None:
        self.of = table.replace(dialect="", array=False)

    def known_table(self) -> Table:
        return self.of

    def with_table(self, table: Table) -> Value:
        return Rdd(table)

    def method(self, call: Call) -> Value:
        name = call.name
        if name in ("map", "flatMap"):
            return self._mapped(call)
        if name == "filter":
            return Rdd(filtering.unknown_rows(call.m, self.of))
        if name == "zip" and (other := call.table(0, "other")):
            return Rdd(_of_fields(self.of, [self.of, other]))
        if name in ("mean", "sum", "min", "max", "stdev", "variance"):
            statistic = aggregate(AGGREGATES.get(name, "std"))
            return Frame(aggregation.reduce(call.m, self.of, statistic))
        result = spark_frame(self.of).method(call)
        if name == "randomSplit" and isinstance(result, Seq):
            return result.like(_as_rdd(part) for part in result.items)
        return result if name in ("toDF", "collect", "take", "first") else _as_rdd(result)

    def _mapped(self, call: Call) -> Value:
        function = call.arg(0, "f") or NONE
        if isinstance(function, Library) and function.name in ("tuple", "list"):
            return self
        row = RddRow(self.of.replace(grain=None).one_row())
        result = function.invoke(call.forwarded("", row))
        parts = [part.known_table() for part in result.parts() or [result]]
        if not any(parts):
            return _as_rdd(call.forwarded(call.name, self).unknown(name=f".{call.name}"))
        if len(parts) == 1 and (own := parts[0]):
            return Rdd(own.replace(rows=self.of.rows, row_scope=0, grain=self.of.grain))
        return Rdd(_of_fields(self.of, parts))


def _as_rdd(value: Value) -> Value:
    table = value.known_table()
    return Rdd(table) if table else value


def _of_fields(table: Table, fields: list[Table | None], names: list[str] | None = None) -> Table:
    names = names or [place_name(place) for place in range(len(fields))]
    columns = [field.merged() if field else Column() for field in fields]
    result = table.select([]).assign(dict(zip(names, columns, strict=True)))
    return result.with_caveats(*(caveat for field in fields if field for caveat in field.caveats))


SPEC.attribute(Frame, "rdd")(lambda frame, m: Rdd(frame.now))


@SPEC.function("pyspark", "LabeledPoint Row")
def _record(call: Call) -> Value:
    fields = call.with_names(["label", "features"]).kwargs if call.name != "Row" else call.kwargs
    tables = [value.table(call.m) for value in fields.values()]
    first = next(filter(None, tables), None)
    return Frame(_of_fields(first, tables, list(fields))) if first else Unknown()


@SPEC.function("pyspark", "dense DenseVector")
def _vector(call: Call) -> Value:
    table = (call.args[0] if len(call.args) == 1 else Seq(call.args)).table(call.m)
    return Frame(table.collapsed()) if table else Unknown()


class RddModel(Value):
    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def method(self, call: Call) -> Value:
        if call.name == "clearThreshold":
            self.estimator.role = Role.MODEL
        if call.name != "predict":
            return Unknown()
        result = self.estimator.method(call)
        return _as_rdd(result) if isinstance(call.arg(0, "x"), Rdd) else result


def _register(module: str, name: str, method: str, role: Role) -> None:
    @SPEC.function(f"pyspark.mllib.{module}", f"{name}.{method}")
    def train(call: Call) -> Value:
        table, estimator = call.table(0, "data"), Estimator(name, role, {})
        if table is None:
            return call.unknown()
        if table.marks and not all(map(is_known, table.column("label").bases)):
            reason = "whether the rows were resampled by the label's column cannot be told"
            table = table.with_caveats(call.m.gap(reason, call.site))
        data = (Frame(table.select([column])) for column in ("features", "label"))
        estimator.method(call.forwarded("fit", *data))
        return RddModel(estimator)


for _name in _CLASSIFIERS.split():
    _register("classification", _name, "train", Role.CLASSIFIER)
for _name in _REGRESSORS.split():
    _register("regression", _name, "train", Role.REGRESSOR)
for _name in _TREES.split():
    _register("tree", _name, "trainClassifier", Role.CLASSIFIER)
    _register("tree", _name, "trainRegressor", Role.REGRESSOR)

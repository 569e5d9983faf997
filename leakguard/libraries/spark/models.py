"""Spark ML: models, pipelines and searches."""

from __future__ import annotations

import re

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value, constant
from leakguard.interpreter.events import splitting, training
from leakguard.interpreter.python.objects import Instance
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.named_inputs import train_on
from leakguard.libraries.sklearn.protocol import note_imbalance
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.sklearn.state import BEST_MODEL, FITTED_ON, OWN_SCORES
from leakguard.libraries.sklearn.transformers import learned
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.evaluation import Summary
from leakguard.libraries.spark.features import unpacked
from leakguard.libraries.spark.frames import selected, spark_frame
from leakguard.libraries.spark.stages import Stage, unknown_stage
from leakguard.model.events import Gap, Guard, Kind, Step, Trait, Use
from leakguard.model.roles import Role

CLASSIFIERS = """
    DecisionTreeClassifier FMClassifier GBTClassifier LinearSVC LogisticRegression
    MultilayerPerceptronClassifier NaiveBayes OneVsRest RandomForestClassifier
"""
REGRESSORS = """
    AFTSurvivalRegression DecisionTreeRegressor FMRegressor GBTRegressor
    GeneralizedLinearRegression IsotonicRegression LinearRegression RandomForestRegressor
"""


class ModelStage(Stage):
    def _features(self, call: Call, table: Table) -> Table:
        given = self.parameter(None, "featuresCol")
        if not isinstance(given, Seq):
            return unpacked(call.m, table.select([self.column_name("featuresCol", table)]))
        return unpacked(call.m, selected(call, table, [given]))

    def fit(self, call: Call, table: Table) -> Value:
        m = call.m
        labels = table.select([self.column_name("labelCol", table)])
        features = self._features(call, table)
        if self.has_unknown_arguments and not self.parameter(None, "featuresCol"):
            features = features.uncertain()
        note_imbalance(self, call, self.parameters())
        if any(isinstance(it, Gap) and it.mixes_columns for it in table.caveats):
            features = features.uncertain()
        train_on(self, call, features, labels)
        FITTED_ON.put(m, self, table)
        return self

    def transform(self, call: Call, table: Table) -> Table:
        if self.train is None:
            return unknown_stage(call, table, self.name)
        features = self._features(call, table)
        predicted = training.predict(
            call.m, self.train, call.site, features, Form.PLAIN, self.marks
        ).merged()
        forms = {"predictionCol": Form.PLAIN}
        if self.role is Role.CLASSIFIER:
            forms = dict.fromkeys(("rawPredictionCol", "probabilityCol"), Form.SCORES)
            forms["predictionCol"] = Form.CLASSES
        return table.assign(
            {self.column_name(name, table): predicted.computed(form=forms[name]) for name in forms}
        )

    def _summary(self, call: Call, table: Table) -> Value:
        result = self.transform(call, table)
        label, scores, classes = (
            result.select([self.column_name(name, result)])
            for name in ("labelCol", "probabilityCol", "predictionCol")
        )
        return Summary(label, scores, classes, spark_frame(result))

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "summary" and (table := FITTED_ON.of(self)):
            return self._summary(Call(m, m.here, name, [], {}), table)
        if name in ("featureImportances", "coefficients"):
            return Unknown(learned(self, m))
        return super().attribute(m, name)

    def method(self, call: Call) -> Value:
        if call.name == "evaluate" and (table := call.table(0, "dataset")):
            return self._summary(call, table)
        if call.name.startswith("predict"):
            return Unknown(self.marks)  # of a single vector
        return super().method(call)


@SPEC.function("pyspark", f"{CLASSIFIERS} {REGRESSORS}")
@SPEC.function("xgboost.spark", "SparkXGBClassifier SparkXGBRegressor")
@SPEC.function("synapse mmlspark", "LightGBMClassifier LightGBMRegressor")
def _model(call: Call) -> Value:
    if call.name.startswith("SparkXGB"):
        call.kwargs = {_camel_case(name): value for name, value in call.kwargs.items()}
    classifies = call.name in CLASSIFIERS.split() or call.name.endswith("Classifier")
    return ModelStage(call, Role.CLASSIFIER if classifies else Role.REGRESSOR)


def _camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name) if name.endswith("_col") else name


def _fitted(stage: Value, call: Call, table: Table) -> Value:
    if isinstance(stage, Instance):
        own = stage.has("_fit")
        return stage.method(call.forwarded("_fit", spark_frame(table))) if own else stage
    if not all(isinstance(option, Stage) for option in options_of(stage)):
        return stage
    forwarded = call.forwarded("fit", spark_frame(table))
    forwarded.subject = None
    return stage.method(forwarded)


def _transformed(stage: Value, call: Call, table: Table) -> Table:
    result = None
    if isinstance(stage, Instance) and stage.has("_transform"):
        result = stage.method(call.forwarded("_transform", spark_frame(table))).known_table()
    elif all(isinstance(option, Stage) for option in options_of(stage)):
        result = stage.method(call.forwarded("transform", spark_frame(table))).known_table()
    name = (stage.unknown_class or stage.name) if isinstance(stage, Estimator) else "a stage"
    return result or unknown_stage(call, table, name)


@SPEC.function("pyspark", "Pipeline PipelineModel")
class PipelineStage(Stage):
    def __init__(self, call: Call) -> None:
        super().__init__(call.with_names(["stages"]), Role.PIPELINE)
        self.is_fitted = call.name == "PipelineModel"

    def _stages(self, m: Machine) -> list[Value]:
        stages = (self.parameter(None, "stages") or Unknown()).elements(m)[0]
        return [stage.marked(self.marks) for stage in stages]

    def fit(self, call: Call, table: Table) -> Value:
        call.m.spend(10)
        fitted: list[Value] = []
        for stage in self._stages(call.m):
            table = _transformed(fitted[-1], call, table) if fitted else table
            fitted.append(_fitted(stage, call, table))
        self.store["stages"], self.is_fitted = Seq(fitted), True
        trains = [stage.train for stage in fitted if isinstance(stage, Stage) and stage.train]
        TRAINED.put(call.m, self, trains[-1] if trains else None)
        return self

    def transform(self, call: Call, table: Table) -> Table:
        for stage in self._stages(call.m):
            table = _transformed(stage, call, table)
        return table

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "stages" and self.is_fitted:
            return Seq(self._stages(m))
        return super().attribute(m, name)

    def method(self, call: Call) -> Value:
        if call.name == "predict" and (table := call.table(0)):  # as MLflow's wrapper of it does
            return Frame(self.transform(call, table).select(["prediction"]).replace(dialect=""))
        return super().method(call)


@SPEC.function("pyspark", "ParamGridBuilder")
class Grid(Value):
    """One map of parameters stands for all."""

    def __init__(self, call: Call) -> None:
        self.parameters = Dict()

    def method(self, call: Call) -> Value:
        m, first = call.m, call.arg(0, "param") or NONE
        if call.name == "build":
            return Seq([self.parameters], exact=not self.parameters.store)
        if call.name == "addGrid":
            self.parameters.set_item(m, first, (call.arg(1, "values") or NONE).first(m))
        for name, value in first.store.items() if isinstance(first, Dict) else ():
            m.put(self.parameters.store, name, value)
        return self


@SPEC.function("pyspark", "CrossValidator TrainValidationSplit")
class Validator(Stage):
    def fit(self, call: Call, table: Table) -> Value:
        m, grid = call.m, self.parameter(None, "estimatorParamMaps") or Unknown()
        model = self.parameter(None, "estimator") or Unknown()
        if isinstance(model, PipelineStage):
            model = model.with_parameters(grid.first(m))  # a grid may hold the stages
        own_folds = constant(self.parameter(None, "foldCol")) not in (None, "")
        guard = Guard.UNKNOWN if own_folds else Guard.NOTHING
        event = splitting.split(m, self.name, call.site, table, None, guard=guard, folds=True)
        train, test = (side_of(table, rows, guard) for rows in sides(event))
        predicted = _transformed(_fitted(model, call, train), call, test)
        evaluator = self.parameter(None, "evaluator") or Unknown()
        with m.scoring_as(self.name, internal=True):
            scores = evaluator.method(call.forwarded("evaluate", spark_frame(predicted)))
        choice: Marks = frozenset()
        if not (isinstance(grid, Seq) and grid.exact and len(grid.items) < 2):
            step = Step(Kind.CHOICE, self.name, call.site, table.rows, Trait.SEARCH)
            choice = frozenset({Use(step, table.rows, call.site)})
        best = _fitted(model.marked(choice | self.marks), call, table)
        BEST_MODEL.put(m, self, best)
        OWN_SCORES.put(m, self, scores.all_marks())
        TRAINED.put(m, self, best.train if isinstance(best, Stage) else None)
        return self

    def transform(self, call: Call, table: Table) -> Table:
        return _transformed(self.attribute(call.m, "bestModel"), call, table)

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "bestModel":
            return (BEST_MODEL.of(self) or Unknown()).marked(self.marks)
        if name in ("avgMetrics", "stdMetrics", "validationMetrics"):
            return Unknown(OWN_SCORES.of(self))
        return super().attribute(m, name)

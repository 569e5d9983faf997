"""H2O: a model is told which columns of a frame to read."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.journal import Field, Mapped
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    UNSET,
    Call,
    Machine,
    Value,
    constant,
)
from leakguard.interpreter.events import scoring, training
from leakguard.interpreter.tables import (
    projection,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.h2o import SPEC
from leakguard.libraries.named_inputs import predict_on
from leakguard.libraries.sklearn.transformers import learned
from leakguard.libraries.steering import steered_on
from leakguard.model.events import Kind, Metric
from leakguard.model.roles import Role

MODELS = """
    H2OAdaBoostEstimator H2OAutoML H2ODecisionTreeEstimator H2ODeepLearningEstimator
    H2OGeneralizedAdditiveEstimator H2OGeneralizedLinearEstimator H2OGradientBoostingEstimator
    H2OGridSearch H2ONaiveBayesEstimator H2ORandomForestEstimator H2ORuleFitEstimator
    H2OStackedEnsembleEstimator H2OSupportVectorMachineEstimator H2OXGBoostEstimator
"""
_METRICS = """
    auc aucpr accuracy confusion_matrix logloss mae mean_per_class_error mse r2 rmse rmsle
    model_performance
"""
_COLUMNS = Field[tuple[Value | None, Value]]((None, NONE))
_VALIDATION = Field[Table | None](None)
_LAST_SEARCH = Mapped[None, Value]()


@SPEC.function("h2o", MODELS)
class FrameModel(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__(call.name, Role.MODEL, dict(call.kwargs))
        self.marks = call.m.control

    def _inputs(self, m: Machine, table: Table) -> tuple[Table, Table]:
        """H2O leaves the label out of the features, even where they name it."""
        names, label = _COLUMNS.of(self)
        by_place = isinstance(constant(label), int)
        features = projection.columns(m, table, names) if names and not by_place else table
        if ignored := self.parameter(None, "ignored_columns"):
            features = projection.dropped(features, ignored)
        name = new_symbol() if by_place else label.text()
        return features.drop([name]), table.select([name])

    def _train(self, call: Call) -> Value:
        m, call = call.m, call.with_names(["x", "y", "training_frame"])
        table, label = call.table(None, "training_frame"), call.given(None, "y")
        if table is None or label is None:
            return call.unknown(receiver=self)
        _COLUMNS.put(m, self, (call.given(None, "x"), label))
        validation = call.table(None, "validation_frame")
        ranking = call.table(None, "leaderboard_frame")
        _VALIDATION.put(m, self, validation)
        folds = constant(self.parameter(None, "nfolds"), -1 if self.name == "H2OAutoML" else 0)
        rounds = constant(self.parameter(None, "stopping_rounds"), _stopping_rounds(self.name))
        # With folds, it is those that stop and rank the models.
        watched = (
            (validation.rows,) if validation and folds == 0 and rounds not in (0, UNSET) else ()
        )
        if self.name == "H2OGridSearch" and folds == 0 and not watched:
            ranking = validation
        settings = self.settings()
        if ranking:
            settings |= steered_on(call, Kind.CHOICE, self.name, ranking.rows)
        event = training.train(m, self.name, call.site, *self._inputs(m, table), settings, watched)
        event.validated_inside = folds != 0 or validation is not None
        TRAINED.put(m, self, event)
        _LAST_SEARCH.put(m, None, self)
        return self

    def _predicted(self, call: Call, table: Table) -> Table | None:
        return predict_on(self, call, self._inputs(call.m, table)[0], Form.PLAIN)

    def method(self, call: Call) -> Value:
        m, name = call.m, call.name
        if name == "train":
            return self._train(call)
        if name in ("get_best_model", "get_grid"):
            return self
        given = call.given(0, "test_data", "data")
        table = given and given.row_table()
        if name == "predict" and given and (table := given.table(m)):
            predicted = self._predicted(call, table)
            return (
                Frame(predicted.replace(array=False, dialect=SPEC.name))
                if predicted
                else call.unknown(receiver=self)
            )
        if name in _METRICS.split():
            table = table or (
                _VALIDATION.of(self) if call.constant(None, "valid") is True else None
            )
            if table:
                labels = self._inputs(m, table)[1]
                return Unknown(
                    scoring.compare(call, Metric.OTHER, labels, self._predicted(call, table))
                )
        return Unknown(learned(self, m) if name == "varimp" else NO_MARKS)

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "models":
            return Seq([self], exact=False)
        return self if name == "leader" else Unknown()

    def item(self, m: Machine, key: Value) -> Value:
        return self


def _stopping_rounds(name: str) -> int:
    return {"H2OAutoML": 3, "H2ODeepLearningEstimator": 5}.get(name, 0)


@SPEC.function("h2o", "get_model")
def _get_model(call: Call) -> Value:
    """Its id is most often read off the last leaderboard."""
    call.m.assume("the model is one of the last that were trained", call.site)
    return _LAST_SEARCH.get(call.m, None) or FrameModel(call.forwarded("The model"))


SPEC.function("h2o", "load_model import_mojo")(
    lambda call: FrameModel(call.forwarded("The loaded model"))
)
SPEC.function("h2o", "init save_model shutdown")(lambda call: Unknown())

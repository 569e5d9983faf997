"""AutoGluon: a predictor is given whole frames, and finds its label in them."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.events import scoring, training
from leakguard.interpreter.tables import (
    filtering,
    projection,
    windows,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.autogluon import SPEC
from leakguard.libraries.forecasts import Forecaster, error_of, lagged
from leakguard.libraries.named_inputs import predict_on
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.python.storage import path_in, write_file
from leakguard.libraries.steering import steered_on
from leakguard.model.events import Kind, Metric, Trait
from leakguard.model.roles import Role


@SPEC.function("autogluon", "TabularDataset TimeSeriesDataFrame from_data_frame from_path")
def _dataset(call: Call) -> Value:
    data = call.arg(0, "data", "df", "path") or NONE
    if not data.known_table():
        data = read_frame(call.forwarded("read_csv", data))
    table = data.known_table()
    if table is None or call.name == "TabularDataset":
        return in_dialect(data, pandas.SPEC.name)
    return Panel(windows.in_time(table, "the rows are time series", call.site))


def _chosen_on(call: Call, name: str) -> Marks:
    """The models are stopped, picked and weighted by their scores on `tuning_data`."""
    table = call.table(1, "tuning_data")
    return steered_on(call, Kind.CHOICE, name, table.rows) if table else NO_MARKS


@SPEC.function("autogluon", "TabularPredictor MultiModalPredictor")
class TablePredictor(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__(call.name, Role.MODEL, call.with_names(["label"]).kwargs)
        self.marks = call.m.control

    def _inputs(self, table: Table) -> tuple[Table, Table]:
        label = (self.parameter(None, "label") or Unknown()).text()
        features = table.drop([label])
        ignored = self.parameter(None, "learner_kwargs", "sample_weight", "groups")
        return features.uncertain() if ignored else features, table.select([label])

    def _predicted(self, call: Call, table: Table, form: Form) -> Table | None:
        return predict_on(self, call, self._inputs(table)[0], form)

    def method(self, call: Call) -> Value:
        m, name = call.m, call.name
        if name == "evaluate_predictions":
            truth, predicted = call.table(0, "y_true"), call.table(1, "y_pred")
            return Unknown(scoring.compare(call, Metric.OTHER, truth, predicted))
        given = call.given(0, "train_data", "data")
        table = given and (_dataset(call) if isinstance(given, Const) else given).table(m)
        if table is None:
            return Unknown()
        if name == "fit":
            settings = self.settings() | _chosen_on(call, self.name)
            event = training.train(m, self.name, call.site, *self._inputs(table), settings)
            event.validated_inside = True
            TRAINED.put(m, self, event)
            if path := self.parameter(None, "path"):
                write_file(m, path.text(), self)
            return self
        if name in ("predict", "predict_proba"):
            classifies = constant(self.parameter(None, "problem_type")) in ("binary", "multiclass")
            form = Form.SCORES if name != "predict" else Form.CLASSES if classifies else Form.PLAIN
            predicted = self._predicted(call, table, form)
            return Frame(predicted) if predicted else call.unknown(receiver=self)
        if name in ("evaluate", "leaderboard"):
            predicted = self._predicted(call, table, Form.PLAIN)
            return Unknown(scoring.compare(call, Metric.OTHER, self._inputs(table)[1], predicted))
        if name == "feature_importance":
            return Unknown(
                m.learn(
                    Kind.SELECTION, "permutation importance", table.rows, call.site, Trait.BY_SCORE
                )
            )
        return call.unknown(receiver=self)


@SPEC.function("autogluon", "load")
def _load(call: Call) -> Value:
    written = call.m.files.read(call.m, path_in(call))
    kind = SeriesPredictor if call.subject == "TimeSeriesPredictor" else TablePredictor
    return written or kind(call.forwarded("The loaded predictor"))


class Panel(Frame):
    def method(self, call: Call) -> Value:
        if call.name != "train_test_split":
            return super().method(call)
        steps = Number(sign=-1)
        past = filtering.pick(call.m, self.now, SliceValue(NONE, steps, NONE))
        return Seq([Panel(past), self], fixed=True)  # the test data holds the past too


@SPEC.function("autogluon", "TimeSeriesPredictor")
class SeriesPredictor(Forecaster):
    def method(self, call: Call) -> Value:
        table = call.table(0, "train_data", "data")
        if table is None:
            return Unknown()
        target = (self.parameter(0, "target", "label") or Const("target")).text()
        series = table.select([target])
        if call.name == "fit":
            known = self.parameter(1, "known_covariates_names")
            inputs = [lagged(table), known and projection.columns(call.m, table, known)]
            return self.learn(call, series, inputs)
        if call.name == "predict":
            return Frame(self.forecast(call, [lagged(table)]))
        if call.name in ("evaluate", "leaderboard"):
            return error_of(call, series, self.forecast(call, [lagged(table)]))
        return super().method(call)

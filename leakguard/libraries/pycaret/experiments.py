"""PyCaret: `setup` splits the rows, and the other functions work on its two sides."""

from __future__ import annotations

from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Field, Mapped, Store
from leakguard.interpreter.domain.rows import By
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    Value,
    constant,
)
from leakguard.interpreter.events import scoring, splitting
from leakguard.interpreter.tables import (
    combining,
    projection,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.pycaret import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import write_file
from leakguard.libraries.sklearn.splitters import GUARDS, side_of, sides
from leakguard.model.events import Guard, Metric
from leakguard.model.roles import Role

TASKS = {
    "classification": Role.CLASSIFIER,
    "regression": Role.REGRESSOR,
}
TRAINERS = """
    create_model compare_models tune_model ensemble_model blend_models stack_models calibrate_model
    optimize_threshold automl
"""
_OTHERS = """
    setup finalize_model predict_model plot_model evaluate_model interpret_model save_model
    load_model get_config pull models add_metric
"""
_FOLD_GUARDS = {
    "kfold": Guard.NOTHING,
    "stratifiedkfold": Guard.NOTHING,
    "groupkfold": Guard.ENTITY,
    "timeseries": Guard.TIME,
}


class Setup(NamedTuple):
    call: Call
    train: Table
    test: Table
    label: str

    def inputs(self, table: Table) -> tuple[Table, Table]:
        features = table.drop([self.label])
        if ignored := self.call.given(None, "ignore_features"):
            features = projection.dropped(features, ignored)
        # It encodes and selects the columns in ways of its own.
        unseen = self.call.has_unknown_arguments or not is_known(self.label)
        return features.uncertain() if unseen else features, table.select([self.label])


SETUP = Field[Setup | None](None)
_CURRENT = Mapped[Role, "Experiment"]()


class Experiment(Value):
    def __init__(self, role: Role) -> None:
        self.role, self.store = role, Store()

    def method(self, call: Call) -> Value:
        m, name, setup = call.m, call.name, SETUP.of(self)
        model = call.arg(0, "estimator", "model") or NONE
        if name == "setup":
            return self._setup(call)
        if name == "save_model":
            write_file(m, f"{(call.arg(1, 'model_name') or NONE).text()}.pkl", snapshot(model))
        if name == "load_model":
            return m.files.read(m, f"{(call.arg(0, 'model_name') or NONE).text()}.pkl") or Unknown()
        if name == "predict_model":
            return self._predict(call, model, setup)
        if name in TRAINERS.split():
            return self._validated(call, setup) if setup else call.unknown()
        if name == "finalize_model" and setup:
            both = combining.concat_rows(m, [setup.train, setup.test])
            return self._trained(call, setup, both)
        if name == "get_config" and setup:
            return self.attribute(m, (call.arg(0, "variable") or NONE).text())
        return Unknown()

    def attribute(self, m: Machine, name: str) -> Value:
        setup, (part, _, side) = SETUP.of(self), name.removesuffix("_transformed").rpartition("_")
        if setup is None or side not in ("train", "test"):
            return Unknown()
        table = setup.train if side == "train" else setup.test
        return Frame(dict(zip("Xy", setup.inputs(table), strict=True)).get(part, table))

    def _setup(self, call: Call) -> Value:
        m, data = call.m, call.table(0, "data")
        target = call.arg(None, "target") or call.arg(1) or Unknown()
        if data is None:
            return call.unknown()
        label = target.text() if isinstance(constant(target), str) else new_symbol()
        if test := call.table(None, "test_data"):
            train = data
        else:
            shuffle = call.constant(None, "data_split_shuffle", default=True)
            guard = {True: Guard.NOTHING, False: Guard.TIME}.get(shuffle, Guard.UNKNOWN)
            seed = call.given(None, "session_id")
            event = splitting.split(
                m,
                "`setup`",
                call.site,
                data,
                data.select([label]),
                guard=guard,
                folds=False,
                seed=seed and seed.text(),
            )
            # Within the training side of another split, its test side serves for validation.
            event.folds = any(cut.by is not By.VALUE for cut in data.rows.cuts)
            train, test = (side_of(data, rows, guard) for rows in sides(event))
        SETUP.put(m, self, Setup(call, train, test, label))
        _CURRENT.put(m, self.role, self)
        return self

    def _trained(self, call: Call, setup: Setup, table: Table) -> Estimator:
        model = Estimator("PyCaret's model", self.role, {})
        model.method(call.forwarded("fit", *map(Frame, setup.inputs(table))))
        SETUP.put(call.m, model, setup)
        return model

    def _validated(self, call: Call, setup: Setup) -> Value:
        """Each of these functions reports the scores of folds of the training side."""
        strategy = setup.call.arg(None, "fold_strategy") or Const("kfold")
        guard = _FOLD_GUARDS.get(constant(strategy), Guard.UNKNOWN)
        if isinstance(strategy, Estimator) and strategy.role in GUARDS and strategy.role:
            guard = GUARDS[strategy.role]
        if not isinstance(call.constant(None, "fold"), int | None):
            guard = Guard.UNKNOWN
        if call.constant(None, "cross_validation") is False:
            fold, held_out = setup.train, setup.test
        else:
            event = splitting.split(
                call.m,
                "`setup`",
                setup.call.site,
                setup.train,
                None,
                guard=guard,
                folds=True,
                seed="folds",
            )
            fold, held_out = (side_of(setup.train, rows, guard) for rows in sides(event))
        _score(call, self._trained(call, setup, fold), setup, held_out)
        model = self._trained(call, setup, setup.train)
        several = call.constant(None, "n_select", default=1) != 1
        return Seq([model], exact=False) if several else model

    def _predict(self, call: Call, model: Value, current: Setup | None) -> Value:
        setup = (SETUP.of(model) if isinstance(model, Estimator) else None) or current
        given = call.given(1, "data")
        table = given.table(call.m) if given else setup and setup.test
        if table is None:
            return call.unknown()
        features = Frame(setup.inputs(table)[0] if setup else table)
        predicted = model.method(call.forwarded("predict", features)).known_table()
        if predicted is None:
            return call.unknown()
        if setup and table.has(setup.label) and (not given or _is_held_out(call.m, table, setup)):
            _score(call, model, setup, table)
        column = predicted.merged()
        scores = column.computed(form=Form.SCORES)
        outputs = {"prediction_label": column, "Label": column}
        return Frame(table.assign(outputs | {"prediction_score": scores, "Score": scores}))


def _is_held_out(m: Machine, table: Table, setup: Setup) -> bool:
    """Other rows are predicted for the sake of the predictions, and may have no labels."""
    same_source = not set(table.rows.sources).isdisjoint(setup.train.rows.sources)
    apart = table.rows.overlaps(setup.train.rows) is False
    return same_source and (apart or m.log.called.get(table.rows) == "test")


def _score(call: Call, model: Value, setup: Setup, table: Table) -> None:
    """PyCaret shows several metrics at once."""
    features, labels = setup.inputs(table)
    predicted = model.method(call.forwarded("predict", Frame(features))).known_table()
    scoring.compare(call, Metric.OTHER, labels, predicted)


def _register(task: str, role: Role) -> None:
    @SPEC.function(f"pycaret.{task}", f"{TRAINERS} {_OTHERS}")
    def on_current_experiment(call: Call) -> Value:
        current = None if call.name == "setup" else _CURRENT.get(call.m, role)
        return (current or Experiment(role)).method(call)

    SPEC.function("pycaret", f"{task.title()}Experiment")(lambda call: Experiment(role))


for _task, _role in TASKS.items():
    _register(_task, _role)


@SPEC.function("pycaret", "get_data")
def _dataset(call: Call) -> Value:
    name = (call.arg(0, "dataset") or NONE).text()
    return in_dialect(Frame(Table.of(call.m.files.source(call.m, name))), pandas.SPEC.name)

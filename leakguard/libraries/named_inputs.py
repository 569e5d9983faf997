"""A model that is given a whole frame, and told which of its columns to read."""

from __future__ import annotations

from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.table import Certainty, Form, Table
from leakguard.interpreter.domain.values import Call
from leakguard.interpreter.events import training
from leakguard.interpreter.events.facts import RowFacts
from leakguard.interpreter.events.label_leakage import label_leak


def train_on(model: Estimator, call: Call, features: Table, labels: Table) -> None:
    m = call.m
    if features.certainty is Certainty.NONE and label_leak(
        features.replace(certainty=Certainty.NAMED), labels
    ):
        reason = "whether a column that gives the label away is a feature cannot be told"
        features = features.with_caveats(m.gap(reason, call.site))
    # Lags and forecasts that come after a split show the order of the rows that it cut.
    for split in m.log.splits if features.hints.time else ():
        if not split.guard and features.rows.within(split.train):
            split.facts = RowFacts(m, features)
    event = training.train(m, model.name, call.site, features, labels, model.settings())
    TRAINED.put(m, model, event)


def predict_on(model: Estimator, call: Call, features: Table, form: Form) -> Table | None:
    """None if its fit can be neither seen nor presumed."""
    event = model.train or training.presumed_training(call.m, model.name, call.site, features)
    if event is None:
        return None
    return training.predict(call.m, event, call.site, features, form, model.marks)

"""Keras: validation data, callbacks, and weights that outlive a fit."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import (
    CHECKPOINTS,
    SAVED_CHECKPOINTS,
    TRAINED,
    Estimator,
)
from leakguard.interpreter.domain.marks import NO_MARKS, of_kind
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Const, Machine, Value, constant
from leakguard.interpreter.events import splitting
from leakguard.interpreter.events.choices import ranked
from leakguard.libraries.boosting.training import NO_HIDDEN_STOPPING, are_unseen, callbacks
from leakguard.libraries.keras import SPEC
from leakguard.libraries.keras.pipelines import note_random_layers
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import load
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.libraries.sklearn.datasets import features_and_labels
from leakguard.libraries.sklearn.metrics import metric_call, metric_named, metrics_in
from leakguard.libraries.sklearn.models import WATCHERS, Validation
from leakguard.libraries.sklearn.protocol import inputs
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.sklearn.state import BEST_MODEL, BEST_PARAMETERS, MONITORED, OWN_SCORES
from leakguard.libraries.steering import steered_on
from leakguard.libraries.torch.training import backward, forward, loss_of, start_afresh
from leakguard.model.events import Guard, Kind, Metric
from leakguard.model.roles import Role


class _Checkpoint(Value):
    """The file to which a callback saves a network whenever it does better."""

    def __init__(self, network: Estimator) -> None:
        self.network = network


@SPEC.method(Estimator, "compile")
def _compile(network: Estimator, call: Call) -> Value:
    metrics = call.given(2, "metrics")
    MONITORED.put(call.m, network, [Metric.LOSS, *(metrics_in(call.m, metrics) if metrics else ())])
    return NONE


class History(Unknown):
    """The scores of each epoch. Only those of the validation data are of held-out rows."""

    def item(self, m: Machine, key: Value) -> Value:
        name = constant(key)
        of_training = isinstance(name, str) and not name.startswith("val")
        return Unknown(NO_MARKS if of_training else self.marks)


SPEC.attribute(Estimator, "history")(lambda network, m: History(OWN_SCORES.of(network)))


@SPEC.method(Estimator, "add summary")
def _build(network: Estimator, call: Call) -> Value:
    for layer in call.args:
        call.m.put(network.store, f"layer {tick()}", layer)
    return NONE


def _watched(network: Estimator, call: Call) -> Validation:
    m, rest = call.m, None
    validation = bundle_of(m, call.given(None, "validation_data"))
    if validation is None and call.constant(None, "validation_split") and (data := inputs(call)):
        # Keras holds out the last rows, before it shuffles.
        event = splitting.split(
            m,
            "validation_split",
            call.site,
            data.features,
            data.labels,
            guard=Guard.UNKNOWN,
            folds=False,
        )
        event.monitor = True
        rest, validation = (
            Bundle(side_of(data.features, rows, event.guard), data.labels) for rows in sides(event)
        )
    if validation is None:
        return Validation()
    stoppers: list[str | None] = []  # for each, what it takes to go by the validation data
    hidden = are_unseen(call.given(None, "callbacks"))
    for callback in callbacks(call.given(None, "callbacks")):
        monitor = callback.parameter(0 if callback.name == "EarlyStopping" else 1, "monitor")
        names = [option.text() for option in options_of(monitor or Const("val_loss"))]
        surely = any(name.startswith("val") for name in names)
        if not (surely or any(name.startswith("\0") for name in names)):
            continue
        guess = (
            None if surely else "`monitor`, whose value cannot be seen, names a validation score"
        )
        if callback.name == "EarlyStopping":
            stoppers.append(guess)
        elif callback.name == "ModelCheckpoint":
            best_only = constant(callback.parameter(None, "save_best_only"))
            hidden = hidden or best_only is UNSET
            if best_only is True:
                _save_best(network, call, callback, validation, guess)
    if stoppers:
        return Validation([validation], (), rest, stoppers[0] if all(stoppers) else None)
    return Validation((), [validation], rest, NO_HIDDEN_STOPPING if hidden else None)


def _save_best(
    network: Estimator, call: Call, callback: Estimator, validation: Bundle, guess: str | None
) -> None:
    best = steered_on(call, Kind.CHECKPOINT, callback.name, validation.features.rows)
    for use in of_kind(best, Kind.CHECKPOINT):
        use.step.guess = guess and f"it is assumed that {guess}"
    SAVED_CHECKPOINTS.put(call.m, network, best)
    path = (callback.parameter(0, "filepath") or Value()).text()
    call.m.files.write(call.m, path, _Checkpoint(network))


WATCHERS.append(_watched)


@SPEC.method(Estimator, "load_weights set_weights reset_parameters apply")
def _restore(network: Estimator, call: Call) -> Value:
    m, best = call.m, SAVED_CHECKPOINTS.of(network)
    network.hand_out(m)
    if call.name == "load_weights" and not network.train and (saved := _saved_at(call)):
        TRAINED.put(m, network, saved.train)
        CHECKPOINTS.put(m, network, CHECKPOINTS.of(saved))
    elif best and network.train and call.name == "load_weights":
        CHECKPOINTS.put(m, network, CHECKPOINTS.of(network) | best)
    else:
        start_afresh(m, network)
    return NONE


def _saved_at(call: Call) -> Estimator | None:
    """The network that a callback or a `save` has put in the file that is being loaded."""
    saved = call.m.files.read(call.m, (call.arg(0, "filepath") or Value()).text())
    if isinstance(saved, _Checkpoint):
        best = SAVED_CHECKPOINTS.of(saved.network)
        saved = snapshot(saved.network)
        if isinstance(saved, Estimator):
            CHECKPOINTS.put(call.m, saved, best)
    return saved if isinstance(saved, Estimator) else None


@SPEC.function("keras", "load_model")
def _load_model(call: Call) -> Value:
    saved = _saved_at(call)
    return snapshot(saved) if saved else load(call)


SPEC.method(Estimator, "save_weights")(
    lambda network, call: network.method(call.forwarded("save", *call.args, **call.kwargs))
)


@SPEC.method(Estimator, "update_state")
def _update_state(metric: Estimator, call: Call) -> Value:
    metric.set_attribute(call.m, "result", Unknown(metric_call(call, metric_named(metric.name))))
    return NONE


@SPEC.method(Estimator, "__call__")
def _call(layer: Estimator, call: Call) -> Value:
    if call.args and call.args[0].row_table() and note_random_layers(layer, call):
        return call.args[0]
    package, _, name = (layer.unknown_class or "").partition(".")
    if package in ("keras", "tensorflow") and "losses." in name:  # it takes the labels first
        return loss_of(call.forwarded(layer.name, *call.args[1::-1]))
    return forward(layer, call)


SPEC.method(Estimator, "gradient")(lambda tape, call: backward(call.arg(0, "target") or NONE, call))


@SPEC.method(Estimator, "search")
def _search(tuner: Estimator, call: Call) -> Value:
    """A tuner trains many networks, and keeps the one that does best on the validation data."""
    if "validation_data" not in call.kwargs:
        return Unknown()
    network = Estimator(tuner.name, Role.NETWORK, {})
    network.method(call.forwarded("fit", *call.args, **call.kwargs))
    choice = ranked(call.m, OWN_SCORES.of(network))
    BEST_MODEL.put(call.m, tuner, network.marked(choice))
    BEST_PARAMETERS.put(call.m, tuner, choice)
    return NONE


SPEC.method(Estimator, "get_best_models")(
    lambda tuner, call: Seq([tuner.attribute(call.m, "best_model")])
)
SPEC.method(Estimator, "get_best_hyperparameters")(
    lambda tuner, call: tuner.attribute(call.m, "best_params_")
)


@SPEC.function("keras", "load_data")
def _keras_data(call: Call) -> Value:
    return Seq(
        (Seq(features_and_labels(Source(site=call.site)), fixed=True) for _ in range(2)), fixed=True
    )

"""Keras: validation data, callbacks, and weights that outlive a fit."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import NO_MARKS
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Value, constant
from leakguard.interpreter.events import splitting
from leakguard.interpreter.events.choices import ranked
from leakguard.interpreter.registry import estimator_method, function
from leakguard.libraries.boosting.training import callbacks
from leakguard.libraries.python.storage import load
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.libraries.sklearn.metrics import metrics_in
from leakguard.libraries.sklearn.models import WATCHERS
from leakguard.libraries.sklearn.protocol import inputs
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.torch.training import Weights
from leakguard.model.events import Guard, Metric
from leakguard.model.roles import Role


@estimator_method("compile")
def _compile(network: Estimator, call: Call) -> Value:
    metrics = call.given(2, "metrics")
    network.store["monitored"] = [Metric.LOSS, *(metrics_in(call.m, metrics) if metrics else ())]
    return NONE


@estimator_method("add summary")
def _build(network: Estimator, call: Call) -> Value:
    for layer in call.args:
        network.store[f"layer {tick()}"] = layer
    return NONE


def _watched(network: Estimator, call: Call) -> tuple[list[Bundle], list[Bundle]]:
    m = call.m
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
        m.memory["fitted part"], validation = (
            Bundle(side_of(data.features, rows, event.guard), data.labels) for rows in sides(event)
        )
    if validation is None:
        return [], []
    stops = False
    for callback in callbacks(call.given(None, "callbacks")):
        monitor = constant(
            callback.parameter(0 if callback.name == "EarlyStopping" else 1, "monitor"), "val_loss"
        )
        if monitor is UNSET or str(monitor).startswith("val"):
            stops = stops or callback.name == "EarlyStopping"
            if (
                callback.name == "ModelCheckpoint"
                and constant(callback.parameter(None, "save_best_only")) is True
            ):
                network.store["best kept by"] = validation.features.rows
                path = callback.parameter(0, "filepath")
                m.memory["checkpoint", path.text() if path else ""] = network
    return ([validation], []) if stops else ([], [validation])


WATCHERS.append(_watched)


@estimator_method("load_weights set_weights load_state_dict reset_parameters apply")
def _restore(network: Estimator, call: Call) -> Value:
    rows = network.store.get("best kept by")
    weights = call.arg(0)
    if isinstance(weights, Weights) and weights.train and not network.train:
        call.m.put(network.store, "fitted train", weights.train)
    elif rows and network.train and call.name == "load_weights":
        network.train.watched += (rows,)
    elif call.name != "load_state_dict" or not network.store.get("checkpoints"):
        network.made = tick()  # it may start afresh
        if call.m.loop_starts:
            call.m.put(network.store, "fitted train", None)
    return NONE


@function("keras", "load_model")
def _load_model(call: Call) -> Value:
    network = call.m.memory.get(("checkpoint", (call.arg(0, "filepath") or NONE).text()))
    if network is None:
        return load(call)
    _restore(network, call.onward("load_weights"))
    found: Value = network
    return found


@function("keras", "from_tensor_slices")
def _data_set(call: Call) -> Value:
    return bundle_of(call.m, call.arg(0)) or Unknown()


@estimator_method("flow")
def _flow(generator: Estimator, call: Call) -> Value:
    if "subset" in call.kwargs:
        return Unknown()
    return inputs(call) or Unknown()


@estimator_method("search")
def _search(tuner: Estimator, call: Call) -> Value:
    """A tuner trains many networks, and keeps the one that does best on the validation data."""
    if "validation_data" not in call.kwargs:
        return Unknown()
    network = Estimator(tuner.name, Role.NETWORK, {})
    network.method(call.onward("fit", *call.args, **call.kwargs))
    choice = ranked(call.m, network.store.get("fitted scores", NO_MARKS))
    call.m.put(tuner.store, "fitted best", network.marked(choice))
    call.m.put(tuner.store, "fitted choice", choice)
    return NONE


estimator_method("get_best_models")(
    lambda tuner, call: Seq([tuner.attribute(call.m, "best_model")])
)
estimator_method("get_best_hyperparameters")(
    lambda tuner, call: tuner.attribute(call.m, "best_params_")
)

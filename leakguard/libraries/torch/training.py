"""PyTorch's training loops, where `backward` is the fit."""

from __future__ import annotations

from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import (
    CHECKPOINTS,
    LEARNED,
    RESET_AT,
    SAVED_CHECKPOINTS,
    TRAINED,
    Estimator,
)
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value, constant
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.python.objects import Function, Instance
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn.bundles import LABEL_KEYS, Batch
from leakguard.libraries.sklearn.inheritance import library_part
from leakguard.libraries.sklearn.metrics import metric_call, metric_named
from leakguard.libraries.torch import SPEC
from leakguard.libraries.torch.modules import active_in_training, network_of
from leakguard.model.events import Amendment, Metric, Prediction, Purpose, Score
from leakguard.model.roles import Role


class ForwardPass(NamedTuple):
    network: Estimator
    features: Value
    predictions: int  # how many the log held before it
    scores: int


_LAST_FORWARD = Field[ForwardPass | None](None)
_LAST_OUTPUT = Field[Value](NONE)  # the two arguments of the last loss
_LAST_TARGET = Field[Value](NONE)


class PretrainedOutput(Value):
    """What a model of Hugging Face gives: the loss first, if it was given labels."""

    def __init__(self, logits: Value, loss: Value | None) -> None:
        self.logits, self.loss = logits, loss

    def attribute(self, m: Machine, name: str) -> Value:
        return (self.loss or NONE) if name == "loss" else self.logits

    def item(self, m: Machine, key: Value) -> Value:
        if key.text() == "loss" or (constant(key) == 0 and self.loss):
            return self.loss or NONE
        return self.logits if constant(key) in (0, 1, "logits") else self

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.loss or self.logits, *[self.logits] * (count - 1)]


@SPEC.method(Instance, "forward")
def _own_forward(instance: Instance, call: Call) -> Value:
    """Calling it is the same as calling the module."""
    network = library_part(call.m, instance)
    if isinstance(network, Estimator) and network.role is Role.NETWORK:
        return network.marked(instance.marks).method(call)
    return instance.attribute(call.m, call.name).invoke(call)


@SPEC.method(Estimator, "__call__ forward")
def forward(network: Estimator, call: Call) -> Value:
    if network.name.lower().endswith(("loss", "criterion")):
        return loss_of(call)
    if _is_metric(network):
        return _measure(network, call)
    m = call.m
    named = {name: value for name, value in call.kwargs.items() if name not in LABEL_KEYS}
    given = call.arg(0) or next((it for it in named.values() if it.row_table()), NONE)
    data = given.known_table()
    if network.role is Role.NETWORK and network.package not in ("keras", "tensorflow"):
        given = next(iter(named.values()), NONE) if given is NONE else given
        data = given.table(m) if isinstance(given, Unknown | Batch) else data
    if not data or data.grain is not None:  # a Keras layer, being wired into a model
        return Unknown(call.marks() | (LEARNED.of(network) or NO_MARKS))
    if network.role is Role.TRANSFORMER:
        return network.method(call.forwarded("transform", *call.args))
    if network.role is not Role.NETWORK:
        return call.unknown()
    log = m.log
    made = ForwardPass(network, Frame(data), len(log.predictions), len(log.scores))
    _LAST_FORWARD.put(m, m, made)
    output = network.method(call.forwarded("predict", given))
    for prediction in log.predictions[made.predictions :]:
        prediction.training_mode = active_in_training(m, network)
    if network.package != "transformers":
        return output
    labels = call.given(None, "labels")
    return PretrainedOutput(output, labels and loss_of(call.forwarded("the loss", output, labels)))


def _is_metric(estimator: Estimator) -> bool:
    return (estimator.unknown_class or "").startswith(("torchmetrics.", "torcheval."))


def _measure(metric: Estimator, call: Call) -> Value:
    """It takes the predictions first, and keeps its result for `compute`."""
    swapped = call.forwarded(metric.name, *call.args[1::-1])
    result = Unknown(metric_call(swapped, metric_named(metric.name)))
    metric.set_attribute(call.m, "result", result)
    return result


@SPEC.method(Estimator, "update")
def _update(metric: Estimator, call: Call) -> Value:
    return _measure(metric, call) if _is_metric(metric) else call.unknown(receiver=metric)


@SPEC.method(Estimator, "compute")
def _compute(metric: Estimator, call: Call) -> Value:
    return metric.parameter(None, "result") or call.unknown(receiver=metric)


@SPEC.function(
    "torch",
    "cross_entropy mse_loss l1_loss smooth_l1_loss huber_loss nll_loss binary_cross_entropy "
    "binary_cross_entropy_with_logits",
)
def loss_of(call: Call) -> Value:
    output, target = call.arg(0, "input") or NONE, call.arg(1, "target") or NONE
    _LAST_OUTPUT.put(call.m, call.m, output)
    _LAST_TARGET.put(call.m, call.m, target)
    return Unknown(metric_call(call.forwarded("the loss", target, output), Metric.LOSS))


@SPEC.method(Value, "backward")
def backward(loss: Value, call: Call) -> Value:
    m = call.m
    if last := _LAST_FORWARD.of(m):
        events: list[Prediction | Score] = [
            *m.log.predictions[last.predictions :],
            *m.log.scores[last.scores :],
        ]
        m.log.amendments += [Amendment(event, Purpose.TRAINING) for event in events]
        features = _behind(loss.known_table() or _LAST_OUTPUT.of(m).known_table(), last.features)
        last.network.method(call.forwarded("fit", features, _LAST_TARGET.of(m)))
        _LAST_FORWARD.put(m, m, None)
        _LAST_OUTPUT.put(m, m, NONE)
        _LAST_TARGET.put(m, m, NONE)
    return NONE


def _checkpoints(network: Estimator) -> Marks:
    return CHECKPOINTS.of(network) | SAVED_CHECKPOINTS.of(network)


class Weights(Unknown):
    def __init__(self, network: Estimator) -> None:
        super().__init__()
        self.train, self.checkpoints = network.train, _checkpoints(network)


@SPEC.method(Estimator, "state_dict")
def _state(network: Estimator, call: Call) -> Value:
    keep_checkpoint(call.m)
    return Weights(network)


@SPEC.method(Estimator, "load_state_dict")
def _load_state(network: Estimator, call: Call) -> Value:
    m, weights = call.m, call.arg(0, "state_dict")
    if isinstance(weights, Weights) and weights.train and not network.train:
        TRAINED.put(m, network_of(m, network) or network, weights.train)
        CHECKPOINTS.put(m, network, weights.checkpoints)
    elif best := _checkpoints(network):
        CHECKPOINTS.put(m, network, best)
    else:
        start_afresh(m, network)
    return NONE


def start_afresh(m: Machine, network: Estimator) -> None:
    """Weights were put in that may owe nothing to its earlier fits."""
    RESET_AT.put(m, network, tick())
    if m.loop_starts:
        TRAINED.put(m, network, None)


@SPEC.method(Estimator, "zero_grad step")
def _step(optimizer: Estimator, call: Call) -> Value:
    closure = call.arg(0, "closure")
    return closure.invoke(call.forwarded("closure")) if isinstance(closure, Function) else Unknown()


@SPEC.method(Estimator, "prepare")
def _prepare(accelerator: Estimator, call: Call) -> Value:
    if accelerator.name != "Accelerator":
        return call.unknown(receiver=accelerator)
    return call.args[0] if len(call.args) == 1 else Seq(call.args, fixed=True)


def _behind(loss: Table | None, features: Value) -> Value:
    """A network learns only from the rows that its loss covers, and from the columns it reads."""
    table = features.known_table()
    if table is None:
        return features
    if loss and loss.rows != table.rows and loss.rows.within(table.rows):
        table = table.narrowed(loss.rows)
    # A tensor has no fields, so this is a batch object, of which `forward` may read any part.
    return Frame(table if table.array else table.uncertain())

"""PyTorch: data sets, loaders, and training loops, where `backward` is the fit."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.unknowns import Unknown, unknown_call
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.events import scoring, splitting
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.registry import any_method, estimator_method, function
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.model.events import Guard, Metric, Train
from leakguard.model.roles import Role


@function("torch", "TensorDataset")
def _tensors(call: Call) -> Value:
    return (
        bundle_of(call.m, call.arg(0), call.args[-1] if len(call.args) > 1 else None) or Unknown()
    )


@function("torch", "DataLoader Subset")
def _loader(call: Call) -> Value:
    given = call.arg(0, "dataset")
    data = bundle_of(
        call.m,
        Seq(given.items[0].items, fixed=True)
        if isinstance(given, Seq) and given.items and isinstance(given.items[0], Seq)
        else given,
    )
    picked = (
        call.given(1, "indices")
        if call.name == "Subset"
        else call.given(None, "sampler", "batch_sampler")
    )
    if data is None:
        return Unknown()
    return data.rows_at(call.m, picked) if picked and not isinstance(picked, Estimator) else data


@function("torch", "SubsetRandomSampler")
def _sampler(call: Call) -> Value:
    return call.arg(0, "indices") or Unknown()


@function("torch", "RandomSampler SequentialSampler WeightedRandomSampler")
def _whole_sampler(call: Call) -> Value:
    return NONE


@function("torch", "random_split")
def _random_split(call: Call) -> Value:
    data, lengths = bundle_of(call.m, call.arg(0, "dataset")), call.arg(1, "lengths")
    if data is None:
        return Unknown()
    parts: list[Value] = []
    for _ in range(len(lengths.items) - 1 if isinstance(lengths, Seq) and lengths.exact else 1):
        event = splitting.split(
            call.m,
            call.name,
            call.site,
            data.features,
            data.labels,
            guard=Guard.NOTHING,
            folds=False,
        )
        first, data = (
            Bundle(
                side_of(data.features, rows, event.guard),
                data.labels and side_of(data.labels, rows, event.guard),
            )
            for rows in sides(event)
        )
        parts.append(first)
    return Seq([*parts, data], fixed=True)


@estimator_method("__call__ forward")
def _forward(network: Estimator, call: Call) -> Value:
    if network.name.endswith("Loss"):
        return _loss(call)
    data = call.args and call.args[0].known_table()
    if (
        network.role is Role.NETWORK
        and network.package not in ("keras", "tensorflow")
        and isinstance(call.arg(0), Unknown)
    ):
        data = call.table(0)
    if not data or data.grain is not None:  # a Keras layer, being wired into a model
        return Unknown(call.marks() | network.store.get("fitted marks", frozenset()))
    if network.role is Role.TRANSFORMER:
        return network.method(call.onward("transform", *call.args))
    if network.role is not Role.NETWORK:
        return unknown_call(call)
    log = call.m.log
    call.m.memory["forward"] = network, call.args[0], len(log.predictions), len(log.scores)
    return network.method(call.onward("predict", call.args[0]))


@function(
    "torch",
    "cross_entropy mse_loss l1_loss nll_loss binary_cross_entropy binary_cross_entropy_with_logits",
)
def _loss(call: Call) -> Value:
    call.m.memory["target"] = call.arg(1, "target")
    swapped = call.onward("the loss", *call.args[1::-1])
    return Unknown(scoring.metric_call(swapped, Metric.LOSS))


@any_method("backward")
def _backward(loss: Value, call: Call) -> Value:
    m = call.m
    if forward := m.memory.pop("forward", None):
        network, features, predictions, scores = forward
        del m.log.predictions[predictions:], m.log.scores[scores:]  # they were training
        network.method(call.onward("fit", features, m.memory.pop("target", None) or NONE))
    return NONE


class Weights(Unknown):
    def __init__(self, train: Train | None) -> None:
        super().__init__()
        self.train = train


@estimator_method("state_dict")
def _state(network: Estimator, call: Call) -> Value:
    keep_checkpoint(call.m)
    return Weights(network.train)


estimator_method("parameters zero_grad step")(lambda network, call: Unknown())

"""PyTorch: data sets, loaders, and training loops, where `backward` is the fit."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.events import splitting
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.python.objects import Instance
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.containers import of_many_types
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of, bundle_of_parts
from leakguard.libraries.sklearn.metrics import metric_call
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.torch import SPEC
from leakguard.model.events import Amendment, Guard, Metric, Prediction, Purpose, Score, Train
from leakguard.model.roles import Role


class ForwardPass(NamedTuple):
    network: Estimator
    features: Value
    predictions: int  # how many the log held before it
    scores: int


_LAST_FORWARD = Field[ForwardPass | None](None)
_LAST_OUTPUT = Field[Value](NONE)  # the two arguments of the last loss
_LAST_TARGET = Field[Value](NONE)

SPEC.method(
    Frame, "cpu cuda to detach float long double int unsqueeze permute contiguous type view"
)(lambda tensor, call: Frame(tensor.now))
SPEC.method(Unknown, "to")(of_many_types)
SPEC.method(Estimator, "to cuda cpu eval double float")(lambda network, call: network)


@SPEC.method(Estimator, "train")
def _training_mode(network: Estimator, call: Call) -> Value:
    """Other libraries' `train` takes data, or belongs to an object that was given some."""
    given = (*call.values(), *network.parameters().values())
    if network.role is not Role.NETWORK and any(_may_be_data(value) for value in given):
        return call.unknown(receiver=network)
    return network


def _may_be_data(value: Value) -> bool:
    return isinstance(value, Bundle | Instance | Unknown) or value.known_table() is not None


@SPEC.function("torch", "TensorDataset")
def _tensors(call: Call) -> Value:
    return bundle_of_parts(call.m, call.args) or Unknown()


@SPEC.function("torch", "DataLoader Subset")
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


@SPEC.function("torch", "SubsetRandomSampler")
def _sampler(call: Call) -> Value:
    return call.arg(0, "indices") or Unknown()


@SPEC.function("torch", "RandomSampler SequentialSampler WeightedRandomSampler")
def _whole_sampler(call: Call) -> Value:
    return NONE


@SPEC.function("torch", "random_split")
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
            data.map(partial(side_of, rows=rows, guard=event.guard)) for rows in sides(event)
        )
        parts.append(first)
    return Seq([*parts, data], fixed=True)


@SPEC.method(Estimator, "__call__ forward")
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
        return Unknown(call.marks() | (LEARNED.of(network) or NO_MARKS))
    if network.role is Role.TRANSFORMER:
        return network.method(call.forwarded("transform", *call.args))
    if network.role is not Role.NETWORK:
        return call.unknown()
    log = call.m.log
    forward = ForwardPass(network, call.args[0], len(log.predictions), len(log.scores))
    _LAST_FORWARD.put(call.m, call.m, forward)
    return network.method(call.forwarded("predict", call.args[0]))


@SPEC.function(
    "torch",
    "cross_entropy mse_loss l1_loss nll_loss binary_cross_entropy binary_cross_entropy_with_logits",
)
def _loss(call: Call) -> Value:
    _LAST_OUTPUT.put(call.m, call.m, call.arg(0, "input") or NONE)
    _LAST_TARGET.put(call.m, call.m, call.arg(1, "target") or NONE)
    swapped = call.forwarded("the loss", *call.args[1::-1])
    return Unknown(metric_call(swapped, Metric.LOSS))


@SPEC.method(Value, "backward")
def _backward(loss: Value, call: Call) -> Value:
    m = call.m
    if forward := _LAST_FORWARD.of(m):
        events: list[Prediction | Score] = [
            *m.log.predictions[forward.predictions :],
            *m.log.scores[forward.scores :],
        ]
        m.log.amendments += [Amendment(event, Purpose.TRAINING) for event in events]
        features = _behind(loss.known_table() or _LAST_OUTPUT.of(m).known_table(), forward.features)
        forward.network.method(call.forwarded("fit", features, _LAST_TARGET.of(m)))
        _LAST_FORWARD.put(m, m, None)
        _LAST_OUTPUT.put(m, m, NONE)
        _LAST_TARGET.put(m, m, NONE)
    return NONE


class Weights(Unknown):
    def __init__(self, train: Train | None) -> None:
        super().__init__()
        self.train = train


@SPEC.method(Estimator, "state_dict")
def _state(network: Estimator, call: Call) -> Value:
    keep_checkpoint(call.m)
    return Weights(network.train)


SPEC.method(Estimator, "parameters zero_grad step")(lambda network, call: Unknown())


def _behind(loss: Table | None, features: Value) -> Value:
    """A network learns only from the rows that its loss covers, and from the columns it reads."""
    table = features.known_table()
    if table is None:
        return features
    if loss and loss.rows != table.rows and loss.rows.within(table.rows):
        table = table.narrowed(loss.rows)
    # A tensor has no fields, so this is a batch object, of which `forward` may read any part.
    return Frame(table if table.array else table.uncertain())

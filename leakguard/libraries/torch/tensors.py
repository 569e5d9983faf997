"""The methods and functions of tensors that numpy's arrays do not have."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import Call, Value
from leakguard.interpreter.tables import aggregation, elementwise
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.numpy.shapes import Shape
from leakguard.libraries.torch import SPEC

SPEC.method(Frame, "cpu cuda to")(lambda tensor, call: tensor)
SPEC.method(Unknown, "cpu cuda to")(lambda value, call: value)
SPEC.method(
    Frame,
    """
    bool byte clone contiguous detach double expand_as float half int long permute requires_grad_
    squeeze_ type type_as unsqueeze unsqueeze_ view view_as
    """,
)(lambda tensor, call: Frame(tensor.now))
SPEC.method(Frame, "clamp log_softmax sigmoid softmax")(
    lambda tensor, call: Frame(tensor.now.computed())
)
SPEC.function("torch", "clamp interpolate log_softmax one_hot pad relu")(
    lambda call: call.arg(0, "input") or Unknown()
)
SPEC.method(Frame, "dim nelement numel")(lambda tensor, call: Number())


@SPEC.method(Frame, "size")
def _size(tensor: Frame, call: Call) -> Value:
    shape, axis = Shape(tensor.now), call.arg(0, "dim")
    return shape.item(call.m, axis) if axis else shape


def _best(table: Table) -> Value:
    """The highest values of each row, and their places."""
    parts = (Frame(aggregation.across(table, aggregate(name))) for name in ("max", "argmax"))
    return Seq(parts, fixed=True)


@SPEC.method(Frame, "topk")
def _top(tensor: Frame, call: Call) -> Value:
    return _best(tensor.now) if elementwise.predicts(tensor.now) else call.unknown(receiver=tensor)

"""PyTorch's modules: which layers they hold, and whether they are in training mode."""

from __future__ import annotations

import re
from collections.abc import Iterator

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import HANDED_OUT_AT, Estimator
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Machine, Value
from leakguard.interpreter.python.objects import Function, Instance
from leakguard.libraries.sklearn.bundles import Bundle
from leakguard.libraries.sklearn.inheritance import INSTANCE, library_part
from leakguard.libraries.torch import SPEC
from leakguard.model.roles import Role

_TRAINING, _EVALUATION = frozenset({True}), frozenset({False})
_MODES = Field(_TRAINING)  # the values of `training` on the paths that lead here
_MODE_SET_AT = Field(0)
MODE_DEPENDENT = Field[str | None](None)  # what in a module acts differently while it trains

_DROPS_WHILE_TRAINING = re.compile(r"dropout\w*\([^\n]*self\.training")
_WITH_BATCH_NORM = "densenet efficientnet googlenet inception mnasnet mobilenet regnet resne"
_WITH_DROPOUT = "alexnet squeezenet vgg bert"


class Layer(Estimator):
    """A layer without a model of its own, which gives each row back changed."""

    def invoke(self, call: Call) -> Value:
        return call.arg(0, "input") or Unknown()


def network_of(m: Machine, value: Value | None) -> Estimator | None:
    """The estimator that stands for a network, whoever wrote its class."""
    value = options_of(value)[0] if value else None
    if isinstance(value, Instance):
        value = library_part(m, value)
    if isinstance(value, Unknown):
        value = value.became or value.become(Estimator("The model", None, {}))
    if isinstance(value, Estimator) and value.role is None:
        value.role = Role.NETWORK
    return value if isinstance(value, Estimator) else None


def modules_in(m: Machine, network: Estimator) -> Iterator[Estimator]:
    """A module, and all that it holds."""
    queue: list[Value] = [network]
    seen: set[int] = set()
    for value in (option for each in queue for option in options_of(each)):
        if isinstance(value, Instance):
            value = library_part(m, value) or NONE
        if not isinstance(value, Estimator | Seq | Dict) or id(value.store) in seen:
            continue
        seen.add(id(value.store))
        if isinstance(value, Estimator):
            yield value
            queue += value.parameters().values()
            queue += (it for own in INSTANCE.of(value) for it in own.attributes.values())
        else:
            queue += value.items if isinstance(value, Seq) else value.store.values()


def set_mode(m: Machine, network: Estimator, training: object) -> None:
    modes = _TRAINING | _EVALUATION if training is UNSET else frozenset({bool(training)})
    now = tick()
    for module in modules_in(m, network):
        _MODES.put(m, module, modes)
        _MODE_SET_AT.put(m, module, now)


def _is_training(module: Estimator) -> bool:
    return _MODES.of(module) == _TRAINING and HANDED_OUT_AT.of(module) <= _MODE_SET_AT.of(module)


def active_in_training(m: Machine, network: Estimator) -> str | None:
    """The dropout or batch normalisation that is in training mode on every path, if any is."""
    if not _is_training(network):
        return None
    found = (_mode_dependent(it) for it in modules_in(m, network) if _is_training(it))
    return next(filter(None, found), None)


def _mode_dependent(module: Estimator) -> str | None:
    for instance in INSTANCE.of(module):
        forward = instance.cls.find("forward")
        text = getattr(forward.node, "text", None) if isinstance(forward, Function) else None
        if _DROPS_WHILE_TRAINING.search(text or ""):
            return "dropout"
    return MODE_DEPENDENT.of(module)


@SPEC.method(Estimator, "eval freeze")
def _evaluation_mode(network: Estimator, call: Call) -> Value:
    set_mode(call.m, network, False)
    return network


@SPEC.method(Estimator, "train")
def _training_mode(network: Estimator, call: Call) -> Value:
    """Other libraries' `train` takes data, or belongs to an object that was given some."""
    given = (*call.values(), *network.parameters().values())
    if network.role is not Role.NETWORK and any(_may_be_data(value) for value in given):
        return call.unknown(receiver=network)
    set_mode(call.m, network, call.constant(0, "mode", default=True))
    return network


def _may_be_data(value: Value) -> bool:
    return isinstance(value, Bundle | Instance | Unknown) or value.known_table() is not None


@SPEC.method(Estimator, "modules children named_modules named_children")
def _submodules(network: Estimator, call: Call) -> Value:
    network.hand_out(call.m)
    return Unknown()


@SPEC.method(Unknown, "parameters named_parameters load_state_dict")
def _unseen_network(value: Unknown, call: Call) -> Value:
    network = network_of(call.m, value)
    return network.method(call) if network else Unknown()


@SPEC.method(Estimator, "parameters named_parameters")
def _parameters(network: Estimator, call: Call) -> Value:
    network_of(call.m, network)
    return Unknown()


@SPEC.method(Estimator, "__getitem__")
def _layer_at(stack: Estimator, call: Call) -> Value:
    """One that cannot be told may have its mode changed unseen."""
    layer = stack.parameter(None, (call.arg(0) or NONE).text())
    if layer is None:
        stack.hand_out(call.m)
    return layer or Unknown()


@SPEC.method(Estimator, "add_module")
def _add_module(network: Estimator, call: Call) -> Value:
    network.set_attribute(call.m, f"module {tick()}", call.arg(1, "module") or NONE)
    return NONE


SPEC.method(Estimator, "to cuda cpu double float half requires_grad_")(
    lambda network, call: network
)
SPEC.function("torch", "DataParallel DistributedDataParallel compile")(
    lambda call: call.arg(0, "module", "model") or Unknown()
)
SPEC.attribute(Estimator, "module")(lambda network, m: network.parameter(None, "module") or network)
SPEC.function("torch", "ModuleList")(lambda call: call.given(0, "modules") or Seq([]))
SPEC.function("torch", "ModuleDict")(lambda call: call.given(0, "modules") or Dict())


def _layer(call: Call, mode_dependent: str | None) -> Value:
    layer = Layer(call.name, None, {})
    layer.package = "torch"
    MODE_DEPENDENT.put(call.m, layer, mode_dependent)
    return layer


SPEC.function("torch", "Flatten LogSoftmax ReLU Sigmoid Softmax Tanh")(
    lambda call: _layer(call, None)
)
SPEC.function("torch", "AlphaDropout Dropout Dropout1d Dropout2d Dropout3d")(
    lambda call: _layer(call, None if call.constant(0, "p") == 0 else "dropout")
)


@SPEC.function("torch", "BatchNorm1d BatchNorm2d BatchNorm3d LazyBatchNorm1d LazyBatchNorm2d")
def _batch_norm(call: Call) -> Value:
    """Without running statistics, it does the same in both modes."""
    tracks = call.constant(4, "track_running_stats", default=True) is True
    return _layer(call, "batch normalisation" if tracks else None)


@SPEC.function("torch", "GRU LSTM RNN")
def _recurrent(call: Call) -> Value:
    """Its dropout stands between its layers, so a single layer has none."""
    module = Estimator.made_by(call, Role.NETWORK, "torch")
    share, layers = call.constant(None, "dropout"), call.constant(2, "num_layers", default=1)
    if isinstance(share, float) and share > 0 and isinstance(layers, int) and layers > 1:
        MODE_DEPENDENT.put(call.m, module, "dropout")
    return module


@SPEC.function("torch", "Transformer TransformerDecoderLayer TransformerEncoderLayer")
def _attention(call: Call) -> Value:
    module = Estimator.made_by(call, Role.NETWORK, "torch")
    place = 5 if call.name == "Transformer" else 3
    MODE_DEPENDENT.put(call.m, module, None if call.constant(place, "dropout") == 0 else "dropout")
    return module


def architecture(m: Machine, name: str, package: str = "torch") -> Estimator:
    """A published network, whose name says which layers it has."""
    network = Estimator(name, Role.NETWORK, {})
    network.package, network.marks = package, m.control
    for families, layer in ((_WITH_DROPOUT, "dropout"), (_WITH_BATCH_NORM, "batch normalisation")):
        if any(family in name.lower() for family in families.split()):
            MODE_DEPENDENT.put(m, network, layer)
    return network


SPEC.function(
    "torchvision",
    """
    alexnet convnext_base convnext_large convnext_small convnext_tiny densenet121 densenet161
    densenet169 densenet201 efficientnet_b0 efficientnet_b1 efficientnet_b2 efficientnet_b3
    efficientnet_b4 efficientnet_b5 efficientnet_b6 efficientnet_b7 efficientnet_v2_l
    efficientnet_v2_m efficientnet_v2_s googlenet inception_v3 mobilenet_v2 mobilenet_v3_large
    mobilenet_v3_small resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d
    resnext101_32x8d squeezenet1_0 squeezenet1_1 swin_b swin_s swin_t vgg11 vgg13 vgg16 vgg16_bn
    vgg19 vgg19_bn vit_b_16 vit_b_32 vit_l_16 wide_resnet50_2
    """,
)(lambda call: architecture(call.m, call.name))


@SPEC.function("timm", "create_model")
def _named_architecture(call: Call) -> Value:
    name = call.constant(0, "model_name")
    return architecture(call.m, name if isinstance(name, str) else "The model")

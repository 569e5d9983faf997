"""Lightning's trainer, which asks a data module or the model for its loaders.

The model's step methods are not run: each is taken to score the batch that it is given.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import CHECKPOINTS, TRAINED, Estimator
from leakguard.interpreter.domain.journal import Field, Mapped, Store
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import side_named
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Class, Function, Instance
from leakguard.libraries.boosting.training import callbacks
from leakguard.libraries.lightning import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.sklearn import models
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.libraries.sklearn.state import MONITORED
from leakguard.libraries.steering import steered_on
from leakguard.libraries.torch.modules import modules_in, network_of
from leakguard.model.events import Kind, Metric
from leakguard.model.roles import Role

# By the trainer's method: the stage that `setup` is told, and the prefix of the loader's hook.
_STAGES = {"validate": "val", "test": "test", "predict": "predict"}


class _Run(NamedTuple):
    """What a fit leaves behind."""

    model: Value
    data_module: Value | None
    best: Marks  # the choice behind the best checkpoint


_LAST_RUN = Field[_Run | None](None)
_RUN_OF_CLASS = Mapped[str, _Run]()


class LightningTrainer(Value):
    def __init__(self, call: Call) -> None:
        self.callbacks = callbacks(
            call.given(None, "callbacks"), call.given(None, "checkpoint_callback")
        )
        self.validates = call.constant(None, "limit_val_batches") != 0
        self.store = Store()

    def merged_with(self, others: Sequence[Value]) -> Value:
        """Only one of them runs, and a second fit would run `setup` again."""
        return self

    def method(self, call: Call) -> Value:
        if call.name == "fit":
            _fit(self, call)
            return NONE
        return _evaluate(self, call) if call.name in _STAGES else Unknown()

    def attribute(self, m: Machine, name: str) -> Value:
        run = _LAST_RUN.of(self)
        if run and name in ("model", "lightning_module", "datamodule"):
            return (run.data_module or NONE) if name == "datamodule" else run.model
        return Unknown()


SPEC.function("lightning", "Trainer from_argparse_args")(LightningTrainer)


def _fit(trainer: LightningTrainer, call: Call) -> None:
    m, model = call.m, call.arg(0, "model") or Unknown()
    given = call.given(1, "train_dataloaders", "train_dataloader")
    data_module = call.given(3, "datamodule") or (given if _is_data_module(given) else None)
    hooks = _set_up(call, [data_module, model], "fit")
    training = _loaders(call, None if data_module else given, hooks, "train")
    network = network_of(m, model)
    if network is None or not training:
        m.gap("the model or the rows of this fit cannot be seen", call.site, evaluates=True)
        return
    validates = trainer.validates and _may_have(model, "validation_step")
    held_out = _loaders(call, call.given(2, "val_dataloaders"), hooks, "val") if validates else []
    watchers = {each.name for each in trainer.callbacks if _watches_validation(each, model)}
    stops = "EarlyStopping" in watchers
    MONITORED.put(m, network, [Metric.OTHER])
    validation = models.Validation(held_out) if stops else models.Validation((), held_out)
    if held_out and not stops and any(constant(_monitor(it)) is UNSET for it in trainer.callbacks):
        validation = validation._replace(guess="the callbacks' `monitor` names no validation score")
    models.train(network, call.forwarded("fit"), training[0], validation)
    for module in modules_in(m, network):
        if module.role is Role.NETWORK:
            TRAINED.put(m, module, network.train)
    best = NO_MARKS.union(
        *(steered_on(call, Kind.CHECKPOINT, "ModelCheckpoint", it.features.rows) for it in held_out)
    )
    run = _Run(model, data_module, best if "ModelCheckpoint" in watchers else NO_MARKS)
    _LAST_RUN.put(m, trainer, run)
    _RUN_OF_CLASS.put(m, network.name, run)
    for callback in trainer.callbacks:
        callback.set_attribute(m, "last_model_path", Const("last.ckpt"))
    for path in filter(None, map(_checkpoint_file, trainer.callbacks)):
        m.files.write(m, path, _restored(run, call.forwarded(call.name)))


def _checkpoint_file(callback: Estimator) -> str | None:
    folder, name = callback.parameter(0, "dirpath"), callback.parameter(1, "filename")
    if callback.name == "ModelCheckpoint" and folder and name:
        return os.path.join(folder.text(), f"{name.text()}.ckpt")
    return None


def _evaluate(trainer: LightningTrainer, call: Call) -> Value:
    m, run, predicts = call.m, _LAST_RUN.of(trainer), call.name == "predict"
    own_model, checkpoint = call.given(0, "model"), call.given(4 if predicts else 2, "ckpt_path")
    model = own_model or (run.model if run else Unknown())
    given = call.given(1, "dataloaders", "test_dataloaders", "val_dataloaders")
    data_module = call.given(2 if predicts else 4, "datamodule")
    data_module = data_module or (given if _is_data_module(given) else None)
    if not (given or data_module) and run:
        data_module = run.data_module
    hooks = _set_up(call, [data_module, model], call.name)
    loaders = _loaders(call, None if data_module else given, hooks, _STAGES[call.name])
    network = network_of(m, model)
    if network is None or not loaders:
        m.gap(f"the model or the rows of `{call.name}` cannot be seen", call.site, evaluates=True)
        return Unknown()
    # Without a model, the trainer loads the best checkpoint of its last fit.
    if run and (_may_be_best(checkpoint) if checkpoint else own_model is None):
        CHECKPOINTS.put(m, network, run.best)
    network.hand_out(m)
    MONITORED.put(m, network, [Metric.OTHER])
    action = models.predict if predicts else models.score
    return Seq([action(network, call.forwarded(call.name), data) for data in loaders], exact=False)


def _may_be_best(path: Value) -> bool:
    return not path.text().endswith(("last", "last.ckpt"))


@SPEC.method(Class, "load_from_checkpoint")
def _load(cls: Class, call: Call) -> Value:
    """The checkpoint is taken to be of the class's last fit."""
    run = _RUN_OF_CLASS.get(call.m, cls.name)
    if run is None:
        saved = call.m.files.read(call.m, (call.arg(0, "checkpoint_path") or NONE).text())
        if isinstance(saved, Instance):
            return snapshot(saved)
        unseen = call.forwarded(cls.name, **call.kwargs)
        unseen.has_unknown_arguments = True
        return cls.invoke(unseen)
    return _restored(run, call)


@SPEC.method(Estimator, "load_from_checkpoint")
def _reload(network: Estimator, call: Call) -> Value:
    run = _RUN_OF_CLASS.get(call.m, network.name)
    return _restored(run, call) if run else network


def _restored(run: _Run, call: Call) -> Value:
    model = snapshot(run.model)
    network = network_of(call.m, model)
    if network and _may_be_best(call.arg(0, "checkpoint_path") or NONE):
        CHECKPOINTS.put(call.m, network, run.best)
    return model


def _is_data_module(value: Value | None) -> bool:
    value = value and options_of(value)[0]
    return isinstance(value, Instance) and (
        value.cls.find("train_dataloader") is not None
        or any(isinstance(it, Library) and "DataModule" in it.name for it in value.cls.foreign)
    )


def _may_have(model: Value, method: str) -> bool:
    return not isinstance(model, Instance) or model.cls.find(method) is not None


def _set_up(call: Call, owners: list[Value | None], stage: str) -> list[Value]:
    """Each of the trainer's methods runs `setup` again, so an unseeded split there cuts anew."""
    hooks = [options_of(owner)[0] for owner in owners if owner]
    for owner in hooks:
        if isinstance(owner, Instance) and owner.cls.find("prepare_data"):
            owner.method(call.forwarded("prepare_data"))
        if isinstance(owner, Instance) and owner.cls.find("setup"):
            owner.method(call.forwarded("setup", Const(stage)))
    return hooks


def _loaders(call: Call, given: Value | None, hooks: list[Value], prefix: str) -> list[Bundle]:
    hook = f"{prefix}_dataloader"
    owner = next((it for it in hooks if _may_have(it, hook)), None)
    if given is None and isinstance(owner, Instance):
        given = owner.method(call.forwarded(hook))
    elif given is None and owner and len(hooks) > 1:  # a data module that cannot be seen
        given = Unknown(name=hook)
    if isinstance(given, Dict):
        given = Seq(given.store.values())
    each = given.items if isinstance(given, Seq) and given.exact else [given]
    return [data for loader in each if (data := bundle_of(call.m, loader))]


def _monitor(callback: Estimator) -> Value | None:
    return callback.parameter(0 if callback.name == "EarlyStopping" else 2, "monitor")


def _watches_validation(callback: Estimator, model: Value) -> bool:
    """Whether it goes by a value that is logged while validating."""
    monitor = constant(_monitor(callback))
    if not isinstance(monitor, str) or constant(callback.parameter(None, "save_top_k")) == 0:
        return False
    if side := side_named(monitor.replace("/", "_")):
        return side != "train"
    step = model.cls.find("validation_step") if isinstance(model, Instance) else None
    text = getattr(step.node, "text", None) if isinstance(step, Function) else None
    return any(f"{quote}{monitor}{quote}" in (text or "") for quote in "'\"")

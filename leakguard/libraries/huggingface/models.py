"""Pretrained models and tokenizers, the `Trainer`, and the metrics of `evaluate`."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.events.choices import keep_checkpoint
from leakguard.interpreter.python.objects import Bound, Function
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.boosting.training import callbacks
from leakguard.libraries.huggingface import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.sklearn import models
from leakguard.libraries.sklearn.bundles import Batch, Bundle, bundle_of
from leakguard.libraries.sklearn.metrics import metric_call, metric_named
from leakguard.libraries.torch.modules import architecture, network_of, set_mode
from leakguard.model.events import Metric
from leakguard.syntax import ir


class PretrainedTokenizer(Value):
    """Its vocabulary comes with it, so it learns nothing from the rows."""

    def invoke(self, call: Call) -> Value:
        table = call.table(0, "text", "images")
        if table is None or table.grain is not None:
            return Unknown(call.marks())
        encoded = table.computed().replace(array=True, dialect="").uncertain()
        return Batch(encoded, [("input_ids", encoded), ("attention_mask", encoded)])

    def method(self, call: Call) -> Value:
        if call.name in ("encode_plus", "batch_encode_plus"):
            return self.invoke(call)
        if call.name in ("encode", "tokenize", "decode", "batch_decode", "convert_tokens_to_ids"):
            return call.arg(0, "text") or Unknown()
        return Unknown()


def _class_name(call: Call) -> str:
    function = call.site.call.function if call.site.call else None
    match function.value if isinstance(function, ir.Attribute) else None:
        case ir.Name(id=name) | ir.Attribute(name=name):
            return name
    return "The model"


@SPEC.function("transformers", "from_pretrained")
def _pretrained(call: Call) -> Value:
    m, name = call.m, _class_name(call)
    if any(word in name.lower() for word in ("tokenizer", "processor", "extractor")):
        return PretrainedTokenizer()
    if "config" in name.lower():
        return Unknown()
    saved = m.files.read(m, (call.arg(0, "pretrained_model_name_or_path") or Unknown()).text())
    package = "keras" if name.startswith("TF") else "transformers"
    model = snapshot(saved) if isinstance(saved, Estimator) else architecture(m, name, package)
    if isinstance(model, Estimator):
        set_mode(m, model, False)
    return model


@SPEC.method(Estimator, "save_pretrained")
def _save(model: Estimator, call: Call) -> Value:
    keep_checkpoint(call.m)
    path = call.arg(0, "save_directory", "output_dir") or Unknown()
    call.m.files.write(call.m, path.text(), snapshot(model.marked(call.m.control)))
    return NONE


SPEC.function("peft", "get_peft_model prepare_model_for_kbit_training")(
    lambda call: call.arg(0, "model") or Unknown()
)


class PredictionOutput(Seq):
    """The predictions and their labels, by place or by name. Reading `metrics` scores them."""

    def __init__(
        self, trainer: HuggingFaceTrainer, call: Call, predicted: Value, labels: Table | None
    ):
        super().__init__([predicted, Frame(labels) if labels else Unknown()], fixed=True)
        self.trainer, self.call = trainer, call

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "metrics":
            return self.scores()
        return self.items[name == "label_ids"]

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [*self.items, *(self.scores() for _ in range(count - 2))][:count]

    def scores(self) -> Value:
        call, function = self.call, self.trainer.store.get("compute_metrics")
        followed = isinstance(function, Function | Bound)
        metric = Metric.LOSS if followed or function is None else Metric.OTHER
        marks = metric_call(call.forwarded(f"`{call.name}`", *self.items[::-1]), metric)
        if function and followed:
            marks |= function.invoke(call.forwarded("", self)).all_marks()
        return Unknown(marks)


class HuggingFaceTrainer(Value):
    def __init__(self, call: Call) -> None:
        given = call.with_names(call.m.libraries.signature("transformers.Trainer")).kwargs
        self.store = Store((name, it) for name, it in given.items() if constant(it) is not None)
        if "model" not in self.store:
            self.store["model"] = architecture(call.m, "The model", "transformers")

    def attribute(self, m: Machine, name: str) -> Value:
        own: Value = self.store.get(name) or Unknown()
        return own

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.store, name, value)

    def setting(self, m: Machine, *names: str) -> object:
        arguments = self.store.get("args")
        if arguments is None or isinstance(arguments, Estimator):
            return constant(arguments and arguments.parameter(None, *names))
        return constant(arguments.attribute(m, names[0]))

    def method(self, call: Call) -> Value:
        m = call.m
        network = network_of(m, self.store["model"])
        if network is None:
            return call.unknown(receiver=self)
        match call.name:
            case "train":
                self._train(network, call)
            case "evaluate" | "predict":
                return self._evaluate(network, call)
            case "save_model":
                folder = call.given(0, "output_dir") or Const(self.setting(m, "output_dir", "0"))
                return _save(network, call.forwarded(call.name, folder))
            case "add_callback":
                m.put(
                    self.store,
                    "callbacks",
                    Seq([*callbacks(self.store.get("callbacks"), *call.args)]),
                )
            case "hyperparameter_search":
                return call.unknown(
                    receiver=self, name="transformers.Trainer.hyperparameter_search"
                )
        return Unknown()

    def _held_out(self, m: Machine, given: Value | None) -> list[Bundle]:
        given = given or self.store.get("eval_dataset")
        each = given.store.values() if isinstance(given, Dict) else [given]
        return [data for part in each if (data := bundle_of(m, part))]

    def _train(self, network: Estimator, call: Call) -> None:
        m = call.m
        data = bundle_of(m, self.store.get("train_dataset"))
        if data is None:
            m.gap("the rows that the trainer learns from cannot be seen", call.site, evaluates=True)
            return
        stops = self.setting(m, "load_best_model_at_end") is True or any(
            each.name == "EarlyStoppingCallback" for each in callbacks(self.store.get("callbacks"))
        )
        evaluates = self.setting(m, "eval_strategy", "evaluation_strategy") not in (None, "no")
        held_out = self._held_out(m, None) if stops or evaluates else []
        validation = models.Validation(held_out) if stops else models.Validation((), held_out)
        models.train(network, call.forwarded("fit"), data, validation)
        with m.scoring_as(None, internal=True):
            for part in held_out:
                self._predict(network, call, part).scores()
        network.hand_out(m)

    def _predict(self, network: Estimator, call: Call, data: Bundle) -> PredictionOutput:
        predicted = models.predict(network, call.forwarded("predict"), data)
        return PredictionOutput(self, call, predicted, data.labels)

    def _evaluate(self, network: Estimator, call: Call) -> Value:
        set_mode(call.m, network, False)
        outputs = [
            self._predict(network, call, data)
            for data in self._held_out(call.m, call.given(0, "eval_dataset", "test_dataset"))
        ]
        if not outputs:
            return call.unknown(receiver=self, name=f"transformers.Trainer.{call.name}")
        if call.name == "predict":
            return outputs[0]
        return Unknown(frozenset().union(*(output.scores().marks for output in outputs)))


SPEC.function("transformers", "Trainer Trainer() Seq2SeqTrainer Seq2SeqTrainer()")(
    HuggingFaceTrainer
)
SPEC.function("trl", "SFTTrainer")(HuggingFaceTrainer)


class LoadedMetric(Value):
    def __init__(self, call: Call) -> None:
        name = call.constant(0, "path")
        self.name = name if isinstance(name, str) else "the metric"
        self.store = Store()

    def method(self, call: Call) -> Value:
        if predictions := call.given(None, "predictions"):
            truth = call.arg(None, "references") or NONE
            scored = call.forwarded(self.name, truth, predictions)
            call.m.put(self.store, "result", Unknown(metric_call(scored, metric_named(self.name))))
        result: Value = self.store.get("result") or Unknown()
        return result


SPEC.function("evaluate", "load combine")(LoadedMetric)
SPEC.function("datasets", "load_metric")(LoadedMetric)

"""`ImageDataGenerator`, which augments all that flows through it."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.table import FileShare
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import UNSET, Call, Const, Value, constant
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.keras import SPEC
from leakguard.libraries.keras.pipelines import TfDataset, subset_of
from leakguard.libraries.sklearn.bundles import Bundle, labelled
from leakguard.libraries.sklearn.protocol import inputs
from leakguard.libraries.torch.augmentation import NO_AUGMENTATIONS, augmentation, augmented
from leakguard.libraries.torch.datasets import files_in
from leakguard.model.roles import Role

RANDOM_OPTIONS = """
    rotation_range width_shift_range height_shift_range brightness_range shear_range zoom_range
    channel_shift_range horizontal_flip vertical_flip
"""
LEARNING_OPTIONS = "featurewise_center featurewise_std_normalization zca_whitening"
_AUGMENTATIONS = Field(NO_AUGMENTATIONS)


@SPEC.function("keras keras_preprocessing", "ImageDataGenerator")
def _generator(call: Call) -> Value:
    learns = any(call.constant(None, option) is True for option in LEARNING_OPTIONS.split())
    generator = Estimator.made_by(call, Role.TRANSFORMER if learns else Role.STATELESS, "keras")
    steps = (
        augmentation(call.m, f"`{option}`", call.site)
        for option in RANDOM_OPTIONS.split()
        if isinstance(value := call.arg(None, option), Seq)
        or constant(value) not in (None, 0, UNSET)
    )
    _AUGMENTATIONS.put(call.m, generator, NO_AUGMENTATIONS.union(*steps))
    return generator


@SPEC.method(Estimator, "flow flow_from_directory flow_from_dataframe")
def _flow(generator: Estimator, call: Call) -> Value:
    sample = call.args[0].known_table() if call.args else None
    if sample and sample.row_scope:  # it gives copies of one image, to be collected
        return Seq([Seq([Frame(sample.with_hints(of_file=FileShare.VERSIONS))])], exact=False)
    m, data = call.m, _source(call)
    if data is None:
        return Unknown()
    subset = call.constant(None, "subset", default=UNSET if call.has_unknown_arguments else None)
    if subset in ("training", "validation"):
        share = generator.parameter(None, "validation_split") or Unknown()
        data = subset_of(call, data, share, None, validation=subset == "validation")
    elif subset is not None:
        data = data.narrowed(filtering.unknown_rows(m, data.features).rows)
    flow = TfDataset(data)
    learned = m.applied(LEARNED.of(generator) or NO_MARKS, data.features.rows)
    flow.features = augmented(
        data.features.computed(learned), _AUGMENTATIONS.of(generator), call.site
    )
    return flow


def _source(call: Call) -> Bundle | None:
    if call.name == "flow":
        return inputs(call)
    if call.name == "flow_from_dataframe":
        table = call.table(0, "dataframe")
        return table and labelled(table)
    table = files_in(call.m, call.arg(0, "directory"))
    classes = call.given(3, "classes")
    if isinstance(classes, Seq) and len(classes.items) == 1:  # a way to read a single folder
        path = call.arg(0, "directory") or Unknown()
        table = files_in(call.m, Const(f"{path.text()}/{classes.items[0].text()}"))
    return labelled(table)

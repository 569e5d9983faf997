"""Image transforms, and which data sets draw random ones for each sample that they give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.journal import Field, Interned
from leakguard.interpreter.domain.marks import of_kind, without_kind
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.libraries.torch import SPEC
from leakguard.model.events import Kind, Step, Use

Augmentations = frozenset[Step]
NO_AUGMENTATIONS: Augmentations = frozenset()


class _Applied(NamedTuple):
    steps: Augmentations

    def joined(self, other: _Applied) -> _Applied:
        """What only one arm of a branch applies may be meant for the training rows alone."""
        return _Applied(self.steps & other.steps)


_APPLIED = Field(_Applied(NO_AUGMENTATIONS))
_STEPS = Interned[tuple[str, Place], Step]()


def augmentation(m: Machine, name: str, site: Place) -> Augmentations:
    step = Step(Kind.AUGMENTATION, name, site, NOWHERE)
    return frozenset({_STEPS.setdefault(m, (name, site), step)})


def note_applied(m: Machine, steps: Augmentations) -> None:
    if steps:
        _APPLIED.put(m, m, _Applied(_APPLIED.of(m).steps | steps))


@contextmanager
def collecting(m: Machine) -> Iterator[set[Step]]:
    """Afterwards, the set holds the augmentations that the block applied on every path."""
    outer, found = _APPLIED.of(m), set[Step]()
    _APPLIED.put(m, m, _Applied(NO_AUGMENTATIONS))
    yield found
    found.update(_APPLIED.of(m).steps)
    _APPLIED.put(m, m, outer)


def augmentations_of(table: Table) -> Augmentations:
    return frozenset(use.step for use in of_kind(table.marks, Kind.AUGMENTATION))


def augmented(table: Table, steps: Augmentations, site: Place) -> Table:
    """The table with just these augmentations, as a data set that is made at `site`."""
    uses = {Use(step, table.rows, site) for step in steps}
    return table.replace(marks=without_kind(table.marks, Kind.AUGMENTATION) | uses)


class ImageTransform(Value):
    """It changes each sample by itself, so the rows stay what they are."""

    def __init__(self, steps: Augmentations) -> None:
        self.steps = steps

    def truth(self) -> bool:
        return True

    def merged_with(self, others: Sequence[Value]) -> Value:
        return ImageTransform(self.steps.intersection(*map(steps_in, others)))

    def invoke(self, call: Call) -> Value:
        note_applied(call.m, self.steps)
        if not call.args:  # as in albumentations
            return Dict(call.kwargs.items(), exact=not call.has_unknown_arguments)
        return call.args[0] if len(call.args) == 1 else Seq(call.args, fixed=True)


def steps_in(value: Value | None) -> Augmentations:
    """The random steps that a transform, or a list of them, surely has."""
    if isinstance(value, Seq):
        return NO_AUGMENTATIONS.union(*(steps_in(it) for it in value.items if it is not value))
    each = (
        option.steps if isinstance(option, ImageTransform) else NO_AUGMENTATIONS
        for option in options_of(value or Unknown())
    )
    return frozenset.intersection(*each)


@SPEC.function(
    "torchvision",
    """
    AugMix AutoAugment ColorJitter ElasticTransform GaussianNoise RandAugment RandomAdjustSharpness
    RandomAffine RandomAutocontrast RandomCrop RandomEqualize RandomErasing RandomGrayscale
    RandomHorizontalFlip RandomInvert RandomPerspective RandomPhotometricDistort RandomPosterize
    RandomResizedCrop RandomRotation RandomSizedCrop RandomSolarize RandomVerticalFlip
    TrivialAugmentWide
    """,
)
@SPEC.function(
    "albumentations",
    """
    CoarseDropout ColorJitter Cutout ElasticTransform Flip GaussNoise GridDistortion HorizontalFlip
    HueSaturationValue RGBShift RandomBrightnessContrast RandomCrop RandomGamma RandomResizedCrop
    RandomRotate90 Rotate ShiftScaleRotate VerticalFlip
    """,
)
def _random(call: Call) -> Value:
    """A flip that is never or always made is not left to chance."""
    flips = call.name.endswith("Flip")
    chance = call.constant(0 if flips else None, "p")
    if chance == 0 or (flips and chance == 1):
        return ImageTransform(NO_AUGMENTATIONS)
    return ImageTransform(augmentation(call.m, call.name, call.site))


@SPEC.function("torchvision", "Compose RandomApply RandomChoice RandomOrder")
@SPEC.function("albumentations", "Compose OneOf Sequential SomeOf")
def _composed(call: Call) -> Value:
    return ImageTransform(steps_in(call.arg(0, "transforms")))


SPEC.function(
    "torchvision albumentations",
    "CenterCrop Grayscale Pad Resize ToDtype ToImage ToPILImage ToTensor ToTensorV2 PILToTensor",
)(lambda call: ImageTransform(NO_AUGMENTATIONS))

"""PyTorch's data sets, their subsets and their loaders."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from functools import partial

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Field, Interned, Store
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import Source, side_named
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, known_end, tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Machine, Value, constant
from leakguard.interpreter.events import splitting
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import concat_rows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.iterables import as_key
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of, bundle_of_parts, labelled
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.torch import SPEC
from leakguard.libraries.torch.augmentation import (
    NO_AUGMENTATIONS,
    Augmentations,
    augmentations_of,
    augmented,
    note_applied,
    steps_in,
)
from leakguard.model.events import Guard

_SOURCES = Interned[str, Source]()
_DEEPEST_VIEW = 8
_CONTENTS = ("data", "samples", "imgs")
_LABELS = ("targets", "labels")


class TorchDataset(Bundle):
    """A view shares its `dataset` with other views, so a transform that is set there later holds
    for all of them. One that is set on the view does nothing."""

    def __init__(self, data: Bundle, site: Place, **attributes: Value) -> None:
        super().__init__(data.features, data.labels, data.between, data.keys)
        self.site = site
        self.store = Store(attributes)

    def augmentations(self, m: Machine, depth: int = 0) -> Augmentations:
        inner = self.store.get("dataset") or self.store.get("datasets")
        if inner is None:
            return steps_in(self.store.get("transform"))
        found = NO_AUGMENTATIONS
        for part in inner.items if "datasets" in self.store else options_of(inner)[:1]:
            if isinstance(part, TorchDataset):
                found |= part.augmentations(m, depth + 1) if depth < _DEEPEST_VIEW else found
            elif isinstance(samples := part.samples(m), Bundle):
                found |= augmentations_of(samples.features)
        return found

    def samples(self, m: Machine) -> Bundle:
        now = copy(self)
        if "data" in self.store:  # the program has put other samples in
            table = self.store["data"].row_table()
            now = self.narrowed((table or filtering.unknown_rows(m, self.features, self)).rows)
        now.features = augmented(now.features, self.augmentations(m), self.site)
        return now

    def batch(self, m: Machine) -> Value:
        note_applied(m, self.augmentations(m))
        return Bundle.batch(self.samples(m), m)

    def attribute(self, m: Machine, name: str) -> Value:
        if own := self.store.get("data" if name in _CONTENTS else name):
            return own if isinstance(own, Value) else Unknown()
        if name in _CONTENTS:
            return Frame(self.features)
        if name == "indices":
            return Frame(splitting.positions(self.features))
        return Frame(self.labels) if self.labels and name in _LABELS else Unknown()

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.store, "data" if name in _CONTENTS else name, value)

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        return _concatenated(m, [self, other], m.here) if other and operator == "+" else None

    def method(self, call: Call) -> Value:
        return self.batch(call.m) if call.name in ("next", "__next__", "__getitem__") else self

    def copied(self, copy_part: Callable[[Value], Value]) -> Value:
        twin = copy(self)
        twin.store = Store((name, copy_part(value)) for name, value in self.store.items())
        return twin


def files_in(m: Machine, folder: Value | None) -> Table:
    """The samples in a folder. One path is one source, and another known path is another."""
    options = options_of(folder or Unknown())
    folder = next((it for it in options if is_known(it.text())), options[0])
    path = os.path.normpath(folder.text().replace("\\", "/"))
    source = Source(path, m.here, opaque=not known_end(path))
    if isinstance(folder, Unknown):
        source.name, source.side = folder.name, side_named(folder.name)
    return Table.of(_SOURCES.setdefault(m, path, source))


def published(m: Machine, name: str, part: str) -> Table:
    """A named part of a data set that a library downloads."""
    source = Source(f"{name}/{part}", m.here, opaque=not is_known(part))
    return Table.of(_SOURCES.setdefault(m, source.name, source))


@SPEC.function("torchvision", "ImageFolder ImageFolder() DatasetFolder")
def _folder(call: Call) -> Value:
    table = files_in(call.m, call.arg(0, "root"))
    if picker := call.given(None, "is_valid_file"):
        table = filtering.unknown_rows(call.m, table, picker)
    transform = call.arg(3 if call.name == "DatasetFolder" else 1, "transform") or NONE
    return TorchDataset(labelled(table), call.site, transform=transform)


@SPEC.function("torchvision", "CIFAR10 CIFAR100 FashionMNIST KMNIST MNIST USPS")
@SPEC.function("torchvision", "CIFAR10() CIFAR100() FashionMNIST() MNIST()")
def _by_flag(call: Call) -> Value:
    flag = call.arg(1, "train")
    train = constant(flag, UNSET if call.has_unknown_arguments else True)
    part = (flag or Unknown()).text() if train is UNSET else "train" if train else "test"
    table = published(call.m, call.name, part)
    return TorchDataset(labelled(table), call.site, transform=call.arg(2, "transform") or NONE)


@SPEC.function(
    "torchvision", "CelebA DTD Flowers102 Food101 GTSRB ImageNet PCAM STL10 SVHN StanfordCars"
)
def _by_split(call: Call) -> Value:
    split = call.arg(1, "split") or (Unknown() if call.has_unknown_arguments else None)
    table = published(call.m, call.name, split.text() if split else "train")
    return TorchDataset(labelled(table), call.site, transform=call.arg(None, "transform") or NONE)


@SPEC.function("torchvision", "Caltech101 Caltech256 EuroSAT")
def _whole(call: Call) -> Value:
    table = published(call.m, call.name, "all")
    return TorchDataset(labelled(table), call.site, transform=call.arg(None, "transform") or NONE)


@SPEC.function("torch", "TensorDataset")
def _tensors(call: Call) -> Value:
    data = bundle_of_parts(call.m, call.args)
    return TorchDataset(data, call.site) if data else Unknown()


def _samples_in(m: Machine, given: Value) -> Bundle | None:
    first = given.items[0] if isinstance(given, Seq) and given.items else None
    return bundle_of(m, Seq(first.items, fixed=True) if isinstance(first, Seq) else given)


@SPEC.function("torch", "Subset")
def _subset(call: Call) -> Value:
    given = call.arg(0, "dataset") or NONE
    data = _samples_in(call.m, given)
    if data is None:
        return Unknown()
    picked = data.rows_at(call.m, as_key(call.arg(1, "indices") or Unknown()))
    return TorchDataset(picked, call.site, dataset=given)


@SPEC.function("torch", "DataLoader")
def _loader(call: Call) -> Value:
    given = call.arg(0, "dataset") or NONE
    data = _samples_in(call.m, given)
    if data is None:
        return Unknown()
    sampler = call.given(3, "sampler") or call.given(4, "batch_sampler")
    if sampler is None:
        made = getattr(data, "site", call.site)
        return TorchDataset(data, made, dataset=given)
    return TorchDataset(data.rows_at(call.m, as_key(sampler)), call.site, dataset=given)


SPEC.function("torch", "SubsetRandomSampler")(lambda call: call.arg(0, "indices") or Unknown())
SPEC.function("torch", "BatchSampler")(lambda call: call.arg(0, "sampler") or Unknown())
SPEC.function("torch", "DistributedSampler RandomSampler SequentialSampler WeightedRandomSampler")(
    lambda call: NONE
)


@SPEC.function("torch", "ConcatDataset")
def _concat(call: Call) -> Value:
    parts = (call.arg(0, "datasets") or NONE).elements(call.m)[0]
    return _concatenated(call.m, parts, call.site)


def _concatenated(m: Machine, parts: Sequence[Value], site: Place) -> Value:
    found = [data for part in parts if (data := bundle_of(m, part))]
    if not found:
        return Unknown()
    features = concat_rows(m, [data.features for data in found], site)
    whole = found[0].map(lambda table: table.replace(rows=features.rows))
    whole.features = features
    return TorchDataset(whole, site, datasets=Seq(parts))


# A seed, and how many splits have been drawn since it was set.
_SEEDED = Field[tuple[Hashable, int] | None](None)


def seed_in(value: Value | None) -> Hashable:
    """Seeds that cannot be seen are taken to be alike."""
    known = constant(value)
    return "unknown" if known is UNSET else known


SPEC.function("torch", "Generator")(lambda call: Estimator.made_by(call, None, "torch"))


@SPEC.method(Estimator, "manual_seed")
def _seed_generator(generator: Estimator, call: Call) -> Value:
    _SEEDED.put(call.m, generator, (seed_in(call.arg(0, "seed")), 0))
    return generator


@SPEC.function("torch", "manual_seed")
@SPEC.function("lightning", "seed_everything")
@SPEC.function("transformers accelerate", "set_seed")
def _seed_globally(call: Call) -> Value:
    _SEEDED.put(call.m, call.m, (seed_in(call.arg(0, "seed")), 0))
    return Unknown()


def _next_draw(call: Call) -> Hashable:
    generator = call.given(2, "generator")
    if isinstance(generator, Library) and generator.name == "default_generator":
        generator = None
    if generator and not isinstance(generator, Estimator):
        return "unknown"
    owner = generator if isinstance(generator, Estimator) else call.m
    state = _SEEDED.of(owner) or ((None, 0) if generator else (tick(), 0))
    _SEEDED.put(call.m, owner, (state[0], state[1] + 1))
    return state


@SPEC.function("torch", "random_split")
def _random_split(call: Call) -> Value:
    given, lengths = call.arg(0, "dataset") or NONE, call.arg(1, "lengths")
    data, seed = bundle_of(call.m, given), _next_draw(call)
    if data is None:
        return Unknown()
    parts: list[Bundle] = []
    for _ in range(len(lengths.items) - 1 if isinstance(lengths, Seq) and lengths.exact else 1):
        event = splitting.split(
            call.m,
            call.name,
            call.site,
            data.features,
            data.labels,
            guard=Guard.NOTHING,
            folds=False,
            seed=seed,
        )
        first, data = (
            data.map(partial(side_of, rows=rows, guard=event.guard)) for rows in sides(event)
        )
        parts.append(first)
    return Seq(
        (TorchDataset(part, call.site, dataset=given) for part in (*parts, data)), fixed=True
    )

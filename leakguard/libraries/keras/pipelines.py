"""The data sets of `tf.data`, and the functions that read a folder into one."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy
from functools import partial

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import lineage
from leakguard.interpreter.domain.rows import By, Cut, RowSet, side
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown, through_unknown
from leakguard.interpreter.domain.values import (
    NONE,
    UNSET,
    Call,
    Machine,
    SliceValue,
    Value,
    constant,
    is_none,
)
from leakguard.interpreter.events import splitting
from leakguard.interpreter.python.operators import binary
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import concat_rows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.huggingface.splits import Splits, picked
from leakguard.libraries.keras import SPEC
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of, labelled
from leakguard.libraries.sklearn.splitters import sides
from leakguard.libraries.torch.augmentation import (
    augmentation,
    augmentations_of,
    augmented,
    collecting,
    note_applied,
)
from leakguard.libraries.torch.datasets import files_in, published, seed_in
from leakguard.model.events import Guard


class TfDataset(Bundle):
    def __init__(self, data: Bundle, *, reshuffles: bool = False) -> None:
        super().__init__(data.features, data.labels, data.between, data.keys)
        self.reshuffles = reshuffles  # each pass over it has another order
        self.skipped: tuple[TfDataset, Value] | None = None  # it is `whole.skip(count)`

    def restamped(self, site: Place) -> TfDataset:
        """The same rows, as a set that is made at `site`."""
        made = copy(self)
        made.features = augmented(self.features, augmentations_of(self.features), site)
        made.skipped = None
        return made

    def method(self, call: Call) -> Value:
        if handler := call.m.libraries.method(TfDataset, call.name):
            return handler(self, call)
        features = through_unknown(call, self.features, self.features.all_marks(), f".{call.name}")
        changed = self.narrowed(features.rows)
        changed.features = features
        return changed


@SPEC.function("keras", "from_tensor_slices Dataset.zip data.Dataset.zip")
def _from_tensors(call: Call) -> Value:
    given = Seq(call.args, fixed=True) if len(call.args) > 1 else call.arg(0, "tensors", "datasets")
    parts = given.items if isinstance(given, Seq) and given.fixed else [given or NONE]
    features, *labels = (
        Frame(it) if (it := part.table(call.m)) else NONE for part in parts or [NONE]
    )
    data = bundle_of(call.m, features, labels[0] if labels else None)
    return TfDataset(data) if data else Unknown()


SPEC.method(
    TfDataset,
    "batch padded_batch ragged_batch unbatch prefetch repeat with_options as_numpy_iterator "
    "ignore_errors reset",
)(lambda data, call: data)
SPEC.method(TfDataset, "cardinality")(lambda data, call: Unknown())
SPEC.method(TfDataset, "next get_next get_single_element")(lambda data, call: data.batch(call.m))
SPEC.attribute(TfDataset, "classes labels")(
    lambda data, m: Frame(data.labels) if data.labels else Unknown()
)
SPEC.method(TfDataset, "filter shard")(
    lambda data, call: data.narrowed(filtering.unknown_rows(call.m, data.features, by=By.CALL).rows)
)


@SPEC.method(TfDataset, "cache")
def _cache(data: TfDataset, call: Call) -> Value:
    """It keeps the order of the first whole pass."""
    return TfDataset(data)


@SPEC.method(TfDataset, "shuffle")
def _shuffle(data: TfDataset, call: Call) -> Value:
    again = call.constant(2, "reshuffle_each_iteration") in (None, True)
    return TfDataset(data.map(filtering.shuffled), reshuffles=data.reshuffles or again)


@SPEC.method(TfDataset, "take skip")
def _take(data: TfDataset, call: Call) -> Value:
    m, count = call.m, call.arg(0, "count") or Unknown()
    if constant(count) == -1 and call.name == "take":
        return data
    if data.reshuffles:
        drawn = side(By.CHANCE, tick())
        m.deferred.append(partial(_log_draw, m, call, data, drawn))
        return data.narrowed(data.features.rows.cut(drawn)).restamped(call.site)
    whole, start = data.skipped or (data, NONE)
    end = count if is_none(start) else binary(m, "+", start, count)
    key = SliceValue(start, end, NONE) if call.name == "take" else SliceValue(end, NONE, NONE)
    part = data.narrowed(filtering.pick(m, whole.features, key).rows).restamped(call.site)
    part.skipped = (whole, end) if call.name == "skip" else None
    return part


def _log_draw(m: Machine, call: Call, data: TfDataset, drawn: Cut) -> None:
    """A part of a reshuffled data set is held out if a model that learned another is run on it."""
    rows = data.features.rows
    part = rows.cut(drawn)
    if any(it.rows.within(part) and not it.train.rows.within(part) for it in m.log.predictions):
        name = f"`{call.name}` after a shuffle that is repeated on each pass"
        rest = rows.cut(drawn.opposite())
        splitting.log_split(
            m,
            name,
            call.site,
            data.features,
            data.labels,
            rest,
            part,
            guard=Guard.NOTHING,
            folds=False,
        )


@SPEC.method(TfDataset, "map")
def _map(data: TfDataset, call: Call) -> Value:
    m, function = call.m, call.arg(0, "map_func") or NONE
    tables = filter(None, (data.features, *data.between, data.labels))
    with collecting(m) as steps:
        result = function.invoke(call.forwarded("", *(Frame(it.one_row()) for it in tables)))
    first = result.items[0] if isinstance(result, Seq) and result.items else result
    changed = copy(data)
    features = data.features.computed(m.applied(lineage(first.all_marks()), data.features.rows))
    if steps:
        features = augmented(features, augmentations_of(features) | steps, call.site)
    changed.features = features
    if isinstance(result, Seq) and len(result.items) > 1:
        changed.labels, changed.keys = data.labels or labelled(features).labels, ()
    elif not isinstance(result, Unknown | Dict):
        changed.labels, changed.between = None, ()
    return changed


@SPEC.function(
    "keras",
    """
    random_brightness random_contrast random_crop random_flip_left_right random_flip_up_down
    random_hue random_jpeg_quality random_saturation
    """,
)
def _random_change(call: Call) -> Value:
    note_applied(call.m, augmentation(call.m, call.name, call.site))
    return call.arg(0, "image", "value") or Unknown()


def note_random_layers(layer: Estimator, call: Call) -> bool:
    """Whether it is a layer that augments, or a stack of those. They act only while training."""
    held = [it for each in layer.parameters().values() for it in getattr(each, "items", [each])]
    layers = [it for it in (layer, *held) if isinstance(it, Estimator) and it.name != "Sequential"]
    random = [it.name for it in layers if it.name.startswith("Random")]
    if not random or any(it.name.startswith(("Dense", "Conv")) for it in layers):
        return False
    if call.constant(None, "training") is True:
        note_applied(call.m, augmentation(call.m, random[0], call.site))
    return True


@SPEC.method(TfDataset, "concatenate")
def _concatenate(data: TfDataset, call: Call) -> Value:
    other = bundle_of(call.m, call.arg(0, "dataset"))
    features = concat_rows(call.m, [it.features for it in (data, other) if it], call.site)
    whole = TfDataset(data.map(lambda table: table.replace(rows=features.rows)))
    whole.features = features
    return whole


@SPEC.function("keras", "split_dataset")
def _split_dataset(call: Call) -> Value:
    """It reads the data set once, so its sides are apart."""
    data = bundle_of(call.m, call.arg(0, "dataset"))
    if data is None:
        return Unknown()
    guard = Guard.NOTHING if call.constant(3, "shuffle") is True else Guard.UNKNOWN
    event = splitting.split(
        call.m, call.name, call.site, data.features, data.labels, guard=guard, folds=False
    )
    parts = (TfDataset(data.narrowed(rows)).restamped(call.site) for rows in sides(event))
    return Seq(parts, fixed=True)


def subset_of(
    call: Call, data: Bundle, share: Value | None, order: Hashable | None, *, validation: bool
) -> Bundle:
    """One side of a `validation_split`. Two calls agree if they put the rows in the same order."""
    rows, size = data.features.rows, constant(share)
    by = By.POSITION if order is None else By.CHANCE
    held_out = Cut(
        by, ("validation_split", rows, order), "<", "\0share\0" if size is UNSET else size
    )
    train, test = rows.cut(held_out.opposite()), rows.cut(held_out)
    if validation:
        _log_subset(call, data, train, test, Guard.UNKNOWN if order is None else Guard.NOTHING)
    return data.narrowed(test if validation else train)


def _log_subset(call: Call, data: Bundle, train: RowSet, test: RowSet, guard: Guard) -> None:
    splitting.log_split(
        call.m,
        "validation_split",
        call.site,
        data.features,
        data.labels,
        train,
        test,
        guard=guard,
        folds=False,
    )


@SPEC.function(
    "keras", "audio_dataset_from_directory image_dataset_from_directory text_dataset_from_directory"
)
def _from_directory(call: Call) -> Value:
    """It shuffles the files once before it splits them, and the samples again on each pass."""
    data = labelled(files_in(call.m, call.arg(0, "directory")))
    shuffle = call.constant(None, "shuffle", default=True)
    subset = call.constant(None, "subset", default=UNSET if call.has_unknown_arguments else None)
    order = None if shuffle is False else seed_in(call.arg(None, "seed") or Unknown())

    def side_named(name: object) -> Value:
        if name not in ("training", "validation"):
            unknown = filtering.unknown_rows(call.m, data.features).rows
            return TfDataset(
                data if name is None else data.narrowed(unknown), reshuffles=shuffle is True
            )
        share = call.arg(None, "validation_split") or Unknown()
        part = subset_of(call, data, share, order, validation=name == "validation")
        return TfDataset(
            part, reshuffles=shuffle is True and (subset != "both" or name == "training")
        )

    if subset == "both":
        return Seq([side_named("training"), side_named("validation")], fixed=True)
    return side_named(subset)


@SPEC.function("tensorflow_datasets", "load")
def _download(call: Call) -> Value:
    m, name = call.m, (call.arg(0, "name") or Unknown()).text()
    keys = () if call.constant(None, "as_supervised") is True else ("image", "label")

    def wrap(table: Table) -> Value:
        data = labelled(table)
        return TfDataset(Bundle(data.features, data.labels, keys=keys))

    splits = Splits({}, lambda part: wrap(published(m, name, part)))
    split = call.given(None, "split")
    result = picked(m, splits, split, wrap) if split else splits
    return (
        Seq([result, Unknown()], fixed=True) if call.constant(None, "with_info") is True else result
    )

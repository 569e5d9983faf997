"""A project's data set classes: what `__getitem__` gives, for the rows that `__len__` counts."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import By, Source, side, side_named
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    SAMPLES,
    UNSET,
    Call,
    Const,
    Machine,
    Value,
    constant,
)
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Instance
from leakguard.libraries.sklearn.bundles import LABEL_KEYS, Bundle, with_own_columns
from leakguard.libraries.sklearn.inheritance import library_part
from leakguard.libraries.torch import SPEC
from leakguard.libraries.torch.augmentation import ImageTransform, augmented, collecting
from leakguard.libraries.torch.datasets import TorchDataset
from leakguard.syntax import ir

_READ = Interned[Hashable, list[Value]]()  # by an instance and the state of its attributes
_SOURCES = Interned[Hashable, Source]()
_TRAINING_FLAGS = ("train", "is_train", "training", "is_training")


class OwnSamples(Bundle):
    def __init__(self, data: Bundle, made_by: Call) -> None:
        super().__init__(data.features, data.labels, data.between, data.keys)
        self.site = made_by.site


@SPEC.attribute(Instance, SAMPLES)
def _samples(instance: Instance, m: Machine) -> Value:
    extends = [base.name for base in instance.cls.foreign if isinstance(base, Library)]
    if any(name.endswith(("Folder", "MNIST", "CIFAR10", "CIFAR100")) for name in extends):
        inherited = library_part(m, instance)
        if isinstance(inherited, TorchDataset):
            return _with_own_attributes(m, inherited, instance)
    if not (instance.cls.find("__getitem__") or "IterableDataset" in extends):
        return NONE
    found = _READ.setdefault(m, _state_of(instance), [])
    if not found:
        found.append(NONE)  # for as long as its methods run, as they may ask for its length
        found[0] = _read(m, instance)
        _READ.setdefault(m, _state_of(instance), found)
    return found[0]


def _with_own_attributes(m: Machine, inherited: TorchDataset, instance: Instance) -> Value:
    view = inherited.copied(lambda part: part)
    for name, value in instance.attributes.items():
        if not isinstance(value, Unknown) or value.name != name:  # it was set, and not just read
            view.set_attribute(m, name, value)
    return view


def _state_of(instance: Instance) -> Hashable:
    values = list(instance.attributes.values())
    return instance.attributes.born, *values, *(value.known_table() for value in values)


def _read(m: Machine, instance: Instance) -> Value:
    made_by = instance.made_by or Call(m, m.here, "", [], {})
    with collecting(m) as steps:
        item = next(iter(instance.elements(m)[0]), NONE)
    item = next((it for it in options_of(item) if isinstance(it, Seq | Dict)), item)
    keys, parts = _parts_of(item)
    counted = _counted(instance, made_by)
    tables = [_rows_behind(m, part, counted) for part in parts]
    whole = _rows(m, instance, made_by, parts[0], next(filter(None, tables), None), counted)
    features, *others = (
        table.narrowed(table.rows.at(whole.rows)).replace(row_scope=0)
        if table
        else with_own_columns(whole)
        for table in tables
    )
    features = augmented(features, frozenset(steps), made_by.site)
    labels = others.pop() if others else None
    return OwnSamples(Bundle(features, labels, others, keys), made_by)


def _parts_of(item: Value) -> tuple[list[str], list[Value]]:
    """The keys, if it has any, and the parts of a sample, with the label last."""
    if isinstance(item, Dict) and item.store:
        label = next((key for key in LABEL_KEYS if key in item.store), None)
        keys = sorted(item.store, key=lambda key: key == label)
        return [str(key) for key in keys], [item.store[key] for key in keys]
    return [], list(item.items) if isinstance(item, Seq) and item.items else [item]


def _counted(instance: Instance, made_by: Call) -> Table | None:
    length = instance.method(made_by.forwarded("__len__")) if instance.has("__len__") else None
    counted = length.counted_in if isinstance(length, Number) else None
    return counted if counted and counted.grain is None else None


def _rows_behind(m: Machine, part: Value, counted: Table | None) -> Table | None:
    """The table that a part of a sample is taken from. What is read from a file has none."""
    table = part.table(m) if isinstance(part, Seq | Dict) else part.known_table()
    if table is None or table.grain is not None:
        return None
    sources = table.rows.sources
    if all(source.opaque for source in sources):
        is_counted = counted and not set(sources).isdisjoint(counted.rows.sources)
        was_split = any(cut.by not in (By.CALL, By.OPAQUE) for cut in table.rows.cuts)
        return table if is_counted or was_split else None
    return table


def _rows(
    m: Machine,
    instance: Instance,
    made_by: Call,
    features: Value,
    indexed: Table | None,
    counted: Table | None,
) -> Table:
    if counted and not (indexed and indexed.rows.cuts - counted.rows.cuts):
        return counted
    identity = _identity(instance, made_by)
    if indexed:
        # Of a whole table, each set of arguments may pick other rows.
        picks = () if indexed.rows.cuts or not identity[1:] else [side(By.CALL, identity)]
        return indexed.narrowed(indexed.rows.cut(*picks))
    given = [constant(value) for _, value in _arguments(made_by)]
    paths = any(isinstance(it, str) and "/" in it for it in given) and UNSET not in given
    source = Source(instance.cls.name, made_by.site, opaque=not paths)
    if name := next(filter(side_named, _hints(made_by)), None):
        source.name, source.side = name, side_named(name)
    names_data = any(not isinstance(it, int | float) for it in given)
    table = Table.of(
        _SOURCES.setdefault(m, identity if names_data else instance.attributes.born, source)
    )
    sample = features.known_table()
    from_file = isinstance(features, Unknown) and features.from_file
    if from_file or (sample and sample.grain is None and not sample.caveats):
        return table
    reason = f"where `{instance.cls.name}` takes its samples from cannot be seen"
    return table.with_caveats(m.gap(reason, made_by.site))


def _arguments(made_by: Call) -> Iterator[tuple[str, Value]]:
    """The constructor's arguments, but for those that only say how a sample is changed."""
    for name, value in (*enumerate(made_by.args), *sorted(made_by.kwargs.items())):
        changes = isinstance(value, ImageTransform) or "transform" in str(name)
        if not (changes or constant(value) is None):
            yield str(name), value


def _identity(instance: Instance, made_by: Call) -> tuple[Hashable, ...]:
    """Instances with the same arguments and settings hold the same rows."""
    settings = (value for value in instance.attributes.values() if isinstance(value, Const))
    return (
        instance.cls.name,
        *(value.text() for _, value in _arguments(made_by)),
        *(value.text() for value in settings if value.known and value.value is not None),
    )


def _hints(made_by: Call) -> Iterator[str]:
    """What may say which side a data set is, the plainest first."""
    arguments = dict(_arguments(made_by))
    texts = [value.text() for value in arguments.values() if isinstance(value, Const)]
    yield from (text for text in texts if text.isidentifier())
    for flag in _TRAINING_FLAGS:
        if isinstance(training := constant(arguments.get(flag)), bool):
            yield "train" if training else "test"
    yield from (part for text in texts for part in reversed(text.split("/")) if "\0" not in part)
    yield from (value.name for value in arguments.values() if isinstance(value, Unknown))
    statement = made_by.site.around
    match statement.targets[0] if isinstance(statement, ir.Assign) else None:
        case ir.Name(id=name) | ir.Attribute(name=name):
            yield name

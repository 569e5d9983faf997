"""The tables of `datasets`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from leakguard.interpreter.domain.containers import Dict, Seq, entries_of, names_in
from leakguard.interpreter.domain.marks import lineage
from leakguard.interpreter.domain.rows import By
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    SAMPLES,
    Call,
    Machine,
    SliceValue,
    Value,
)
from leakguard.interpreter.events import splitting
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.combining import concat_columns, concat_rows, tables_in
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.huggingface import SPEC
from leakguard.libraries.huggingface.splits import DIALECT, Splits, picked
from leakguard.libraries.python.builtins import length_of, snapshot
from leakguard.libraries.python.iterables import as_key
from leakguard.libraries.python.storage import read_table, write_file
from leakguard.libraries.sklearn.bundles import LABEL_KEYS, Bundle
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.torch.datasets import files_in, published, seed_in
from leakguard.model.events import Guard


def dataset(table: Table) -> Value:
    return Frame(table.replace(dialect=DIALECT, array=False, row_scope=0))


def _read(m: Machine, files: Value) -> Value:
    paths = [item.text() for item in (files.items if isinstance(files, Seq) else [files])]
    tables = [read_table(m, path, "csv" if path.endswith(".csv") else None) for path in paths]
    return dataset(concat_rows(m, tables)) if tables else Unknown()


@SPEC.function("datasets", "load_dataset")
def _load(call: Call) -> Value:
    m, files, folder = call.m, call.given(None, "data_files"), call.given(None, "data_dir")
    if isinstance(files, Dict):
        splits = Splits({str(name): _read(m, paths) for name, paths in entries_of(files)})
    elif files and not isinstance(files, Unknown):
        splits = Splits({"train": _read(m, files)})
    else:
        place = files or folder
        named = [call.arg(None, "path"), call.given(None, "name"), place]
        name = " ".join(value.text() for value in named if value)

        def make(part: str) -> Value:
            whole = part == "train" and isinstance(files, Unknown)
            return dataset(files_in(m, files) if whole else published(m, name, part))

        splits = Splits({}, make)
    split = call.given(None, "split")
    return picked(m, splits, split, dataset) if split else splits


SPEC.function("datasets", "from_csv from_json from_parquet from_text")(
    lambda call: _read(call.m, call.arg(0, "path_or_paths") or Unknown())
)


@SPEC.function("datasets", "from_pandas from_polars from_dict from_list")
def _from_memory(call: Call) -> Value:
    table = call.table(0, "df", "mapping")
    if table and table.grain is None:
        return dataset(table)
    lost = call.unknown(name=f"datasets.Dataset.{call.name}").table(call.m)
    return dataset(lost) if lost else Unknown()


@SPEC.function("datasets", "DatasetDict")
def _dictionary(call: Call) -> Value:
    entries = {str(name): part for name, part in entries_of(call.arg(0) or NONE)}
    return Splits(entries | call.kwargs)


@SPEC.function("datasets", "concatenate_datasets interleave_datasets")
def _concatenate(call: Call) -> Value:
    tables = tables_in(call.m, call.arg(0, "dsets", "datasets") or NONE)
    if call.constant(None, "axis") == 1:
        return dataset(concat_columns(call.m, tables))
    return dataset(concat_rows(call.m, tables, call.site))


def _save(data: Value, call: Call) -> Value:
    path = call.arg(0, "dataset_path", "dataset_dict_path") or Unknown()
    write_file(call.m, path.text(), snapshot(data))
    return NONE


SPEC.method(Frame, "save_to_disk")(_save)
SPEC.method(Splits, "save_to_disk")(_save)


@SPEC.function("datasets", "load_from_disk")
def _load_saved(call: Call) -> Value:
    saved = call.m.files.read(call.m, (call.arg(0, "dataset_path") or Unknown()).text())
    return snapshot(saved) if saved else call.unknown(name="datasets.load_from_disk")


def _method(names: str) -> Callable[[Callable[[Table, Call], Table]], None]:
    """Register a method that gives a data set."""

    def register(change: Callable[[Table, Call], Table]) -> None:
        SPEC.method(Frame, names)(lambda frame, call: dataset(change(frame.now, call)))

    return register


_method(
    "cast cast_column class_encode_column flatten_indices with_format with_transform set_format "
    "set_transform reset_format align_labels_with_mapping to_tf_dataset"
)(lambda table, call: table)
_method("sort")(lambda table, call: table.replace(parts=()))
_method("filter shard")(lambda table, call: filtering.unknown_rows(call.m, table, by=By.CALL))
_method("select")(
    lambda table, call: filtering.pick(call.m, table, as_key(call.arg(0, "indices") or Unknown()))
)
SPEC.method(Frame, "to_pandas")(lambda frame, call: Frame(frame.now.replace(dialect="pandas")))
SPEC.attribute(Frame, "features column_names")(lambda frame, m: Unknown())
SPEC.attribute(Frame, "num_rows")(lambda frame, m: length_of(frame.now))


@_method("shuffle")
def _shuffle(table: Table, call: Call) -> Table:
    seed = call.given(0, "seed")
    drawn = (seed_in(seed),) if seed else tick()
    return filtering.shuffled(table).with_hints(permutation=(table.hints.permutation, drawn))


@_method("take skip")
def _take(table: Table, call: Call) -> Table:
    count = call.arg(0, "n") or Unknown()
    lower, upper = (NONE, count) if call.name == "take" else (count, NONE)
    return filtering.pick(call.m, table, SliceValue(lower, upper, NONE))


@_method("remove_columns")
def _remove(table: Table, call: Call) -> Table:
    """What `map` has made of the removed columns stays."""
    return table.drop(names_in(call.arg(0, "column_names") or NONE)[0])


@_method("rename_column rename_columns select_columns add_column")
def _rearranged(table: Table, call: Call) -> Table:
    return table.uncertain()


@_method("map")
def _map(table: Table, call: Call) -> Table:
    function = call.arg(0, "function") or NONE
    result = function.invoke(call.forwarded("", Frame(table.one_row())))
    marks = lineage(result.all_marks())
    return table.assign({new_symbol(): Column(marks, frozenset({new_symbol()}))})


@SPEC.method(Frame, "train_test_split")
def _split(frame: Frame, call: Call) -> Value:
    shuffle = call.constant(2, "shuffle", default=True)
    guard = Guard.NOTHING if shuffle is True else Guard.UNKNOWN
    seed = call.given(None, "seed")
    event = splitting.split(
        call.m,
        call.name,
        call.site,
        frame.now,
        None,
        guard=guard,
        folds=False,
        seed=(seed_in(seed),) if seed or shuffle is not True else None,
    )
    train, test = map(partial(side_of, frame.now, guard=guard), sides(event))
    return Splits({"train": dataset(train), "test": dataset(test)})


@SPEC.attribute(Frame, SAMPLES)
def _samples(frame: Frame, m: Machine) -> Value:
    """A model reads the columns that its arguments name, which are seldom all."""
    table = frame.now
    if table.name:
        return frame
    label = next((name for name in LABEL_KEYS if name in table.columns), "label")
    features = table.drop(["label", "labels"]).uncertain().replace(array=True, dialect="")
    return Bundle(features, table.select([label]).replace(dialect=""), keys=("input_ids", "labels"))

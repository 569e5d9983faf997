"""A user's CSV file, as the frame that the pipeline expects. What is ambiguous is refused."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from .events import SNAPSHOT
from .settings import CUSTOMER, EVENT_KIND, EVENT_TIME, LABEL, TIME
from .splits import fewest_periods

FEWEST_CUSTOMERS = 100
MOST_EVENT_KINDS = 100
HEADER_WITHIN = 20  # lines; a title may come before it
WITHOUT = {
    "--customer": "if each row is another customer, pass --no-customer",
    "--time": "if the file is one snapshot, pass --no-time",
}
GAPS = {"", "-", "--", "?", "#n/a", "<na>", "\\n", "n/a", "na", "nan", "none", "null"}
LABELS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "y": 1, "t": 1}
LABELS |= {"0": 0, "0.0": 0, "false": 0, "no": 0, "n": 0, "f": 0}
# Digits with nothing but signs, separators and symbols around them: "1,5", "$12", "(3)", "40%".
NUMBER_LIKE = r"[^A-Za-z0-9]*[0-9][^A-Za-z:/-]*-?"


class DataError(ValueError):
    """The file cannot be used as it is. The message says what to change."""


@dataclass(frozen=True)
class Layout:
    """How a file names and writes its columns. With no `time`, the rows are one snapshot."""

    label: str = LABEL
    positive: str | None = None  # the label of leavers, if it is not 1, yes or true
    customer: str | None = CUSTOMER  # None if each row is another customer
    time: str | None = TIME
    time_format: str | None = None
    decimal: str = "."
    encoding: str = "utf-8-sig"
    categories: tuple[str, ...] = ()  # read as text, exactly as written
    drop: tuple[str, ...] = ()
    event_time: str = EVENT_TIME
    event_kind: str = EVENT_KIND


def load(path: Path, layout: Layout, gap: int = 0) -> pd.DataFrame:
    """Every column but the label, the customer and the time becomes a feature."""
    cells = _read_cells(path, layout)
    roles = [name for name in (layout.label, layout.customer, layout.time) if name]
    wanted: dict[str, Iterable[str | None]] = {
        "--label": [layout.label],
        "--customer": [layout.customer],
        "--time": [layout.time],
        "--categories": layout.categories,
        "--drop": layout.drop,
    }
    problems = []
    if layout.label in cells:  # so that one message can say all that the command lacks
        try:
            labels = _label(cells[layout.label], layout.positive)
        except DataError as error:
            problems.append(str(error))
    require_columns(cells, wanted, problems)
    if len(set(roles)) < len(roles):
        raise DataError("--label, --customer and --time must name different columns")
    for name in roles:
        _refuse(cells[name], cells[name].isna(), "is missing; fill it in or delete the row")

    rows = pd.DataFrame(index=cells.index)
    for name in cells.columns.difference([*roles, *layout.drop], sort=False):
        if name in (CUSTOMER, TIME, LABEL):
            raise DataError(f"a feature cannot be called {name!r}; rename it or --drop it")
        is_category = name in layout.categories
        rows[name] = cells[name] if is_category else _feature(cells[name], layout.decimal)
    if rows.columns.empty:
        raise DataError("there is no column left to use as a feature")
    lines = "line " + cells.index.astype(str)
    rows[CUSTOMER] = _one_spelling(cells[layout.customer]) if layout.customer else lines
    rows[LABEL] = labels
    rows[TIME] = _time(cells[layout.time], layout.time_format) if layout.time else "snapshot"

    if (customers := rows[CUSTOMER].nunique()) < FEWEST_CUSTOMERS:
        raise DataError(f"the file has {customers} customers; the folds need {FEWEST_CUSTOMERS}")
    if layout.time and (periods := rows[TIME].nunique()) < fewest_periods(gap):
        raise DataError(
            f"{layout.time!r} has {periods} distinct times; rolling forward needs "
            f"{fewest_periods(gap)}. For a single snapshot, pass --no-time"
        )
    return rows.reset_index(drop=True)


def load_events(path: Path, layout: Layout, rows: pd.DataFrame) -> pd.DataFrame:
    """A file with a row for each event of the customers in `rows`. Other columns are left out."""
    if not layout.customer or rows[TIME].dtype.kind != "M":
        raise DataError("--events needs --data to have a customer column, and dates as its time")
    if SNAPSHOT in rows:
        raise DataError(f"with --events, a feature cannot be called {SNAPSHOT!r}; --drop it")
    cells = _read_cells(path, replace(layout, label=layout.event_time))
    wanted = {
        "the events' customer": [layout.customer],
        "--event-time": [layout.event_time],
        "--event-kind": [layout.event_kind],
    }
    require_columns(cells, wanted)
    for [name] in wanted.values():
        _refuse(cells[name], cells[name].isna(), "is missing; fill it in or delete the row")
    known = {_spelling(customer): customer for customer in rows[CUSTOMER].unique()}
    events = pd.DataFrame(index=cells.index)
    events[CUSTOMER] = cells[layout.customer].map(_spelling).map(known)
    events[EVENT_TIME] = _time(cells[layout.event_time], layout.time_format)
    events[EVENT_KIND] = kinds = _one_spelling(cells[layout.event_kind])
    if events[EVENT_TIME].dtype.kind != "M":
        raise DataError(f"{layout.event_time!r} holds numbers; events need dates")
    if events[CUSTOMER].isna().all():
        raise DataError("no event belongs to a customer of --data")
    if kinds.nunique() > MOST_EVENT_KINDS:
        raise DataError(f"{layout.event_kind!r} has over {MOST_EVENT_KINDS} kinds of event")
    _refuse(
        kinds,
        kinds.isin([*rows.columns, SNAPSHOT]),
        "is also a column of --data; rename it or --drop it",
    )
    return events.dropna()


def require_columns(
    table: pd.DataFrame, wanted: Mapping[str, Iterable[str | None]], problems: Iterable[str] = ()
) -> None:
    """Name, in one message, each column that an option wants and all other `problems`."""
    missing = [
        f"no column {name!r} for {option}" + (f"; {WITHOUT[option]}" if option in WITHOUT else "")
        for option, names in wanted.items()
        for name in names
        if name and name not in table
    ]
    present = [f"the columns are {', '.join(map(repr, table.columns))}"] if missing else []
    if lines := [*missing, *problems, *present]:
        raise DataError("\n".join(lines))


def _read_cells(path: Path, layout: Layout) -> pd.DataFrame:
    """The table as text, indexed by line number."""
    try:
        lines = io.StringIO(path.read_text(encoding=layout.encoding)).readlines()
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{error}; save the file as UTF-8 or give its --encoding") from None
    records = {}
    try:
        skipped, separator = _find_header(lines[:HEADER_WITHIN], {layout.label, layout.customer})
        reader = csv.reader(
            lines[skipped:], delimiter=separator, skipinitialspace=True, strict=True
        )
        header = [name.strip() for name in next(reader)]
        for record in reader:
            line = skipped + reader.line_num
            if not "".join(record).strip():
                continue
            if len(record) != len(header):
                raise DataError(f"line {line} has {len(record)} cells, the header {len(header)}")
            records[line] = [cell.strip() for cell in record]
    except csv.Error as error:
        raise DataError(f"not a CSV file, or a quote is left open: {error}") from None
    if not records:
        raise DataError("there are no rows below the header")

    cells = pd.DataFrame(list(records.values()), index=list(records), columns=header)
    # A column with no name is a saved index or a spreadsheet's margin.
    cells = cells.loc[:, cells.columns != ""]
    if cells.columns.has_duplicates:
        raise DataError(f"two columns are called {cells.columns[cells.columns.duplicated()][0]!r}")
    return cells.mask(cells.apply(lambda column: column.str.lower().isin(GAPS)))


def _find_header(lines: list[str], known: set[str | None]) -> tuple[int, str]:
    """The first line that has the most of the `known` names, and the separator that shows them."""
    if not lines:
        raise DataError("the file is empty")

    def likeness(candidate: tuple[int, str]) -> tuple[int, int]:
        number, separator = candidate
        names = next(csv.reader([lines[number]], delimiter=separator, skipinitialspace=True))
        return len(known & {name.strip() for name in names}), len(names)

    return max(((n, separator) for n in range(len(lines)) for separator in ",;\t|"), key=likeness)


def _feature(cells: pd.Series, decimal: str) -> pd.Series:
    """Numbers if the column holds them. One stray cell must not turn them into categories."""
    known = cells.dropna()
    if known.str.isdigit().all() and known.str.match(r"0[0-9]").any():  # postcodes and the like
        return cells
    plain = cells if decimal == "." else cells.str.translate(str.maketrans(",.", ".,"))
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    looks_numeric = numbers.notna() | cells.str.fullmatch(NUMBER_LIKE, na=False)
    if looks_numeric.sum() < len(known) / 2:
        return _one_spelling(cells)
    _refuse(
        cells,
        cells.notna() & ~np.isfinite(numbers),
        "is not a plain number; correct it, give the file's --decimal mark, "
        "or name the column in --categories or --drop",
    )
    return numbers


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Give "Card", "card" and "card." their commonest spelling, so that they count as one."""
    commonest: dict[str, str] = {}
    spelling = {}
    for text in map(str, cells.value_counts().index):
        spelling[text] = commonest.setdefault(_spelling(text), text)
    return cells.map(spelling)


def _spelling(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def _label(cells: pd.Series, positive: str | None) -> pd.Series:
    _refuse(cells, cells.isna(), "is missing; fill it in or delete the row")
    if positive is None:
        labels = cells.str.lower().map(LABELS)
        remedy = "use 1 and 0, yes and no, or true and false, or give the leavers' as --positive"
        _refuse(cells, labels.isna(), f"is not a label; {remedy}")
    else:
        labels = cells.map(_spelling).eq(_spelling(positive.strip())).astype(int)
        if not labels.any():
            present = ", ".join(map(repr, cells.value_counts().index[:10]))
            raise DataError(f"no row has {positive!r} for --positive; {cells.name!r} has {present}")
    if labels.nunique() < 2:
        raise DataError(f"{cells.name!r} has the same value in every row")
    return labels.astype(int)


def _time(cells: pd.Series, time_format: str | None) -> pd.Series:
    """Whole numbers count periods. Anything else is a date, and its format is never guessed."""
    if time_format is None and cells.str.fullmatch(r"-?[0-9]{1,18}(\.0)?").all():
        return pd.to_numeric(cells)
    try:
        times = pd.to_datetime(cells, format=time_format or "ISO8601", errors="coerce", utc=True)
    except ValueError as error:
        raise DataError(f"--time-format: {error}") from None
    expected = time_format or "2024-01-31"
    _refuse(cells, times.isna(), f"is not like {expected}; give a --time-format, such as %d/%m/%Y")
    return times.dt.tz_localize(None)


def _refuse(cells: pd.Series, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        line, cell = next(iter(cells[wrong].items()))
        value = "the value" if pd.isna(cell) else repr(cell)
        raise DataError(f"line {line}, column {cells.name!r}: {value} {problem}")

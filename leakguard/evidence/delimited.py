"""A bounded read of a CSV file, with the format options of the user's own call."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from leakguard.evidence.sample import Extent, Sample, UnreadableData, stretch_starts

MAX_BYTES = 16 * 2**20
MAX_COLUMNS = 20_000
_START_BYTES = 2**20
_STRETCHES = 1024

_FORMAT_OPTIONS = frozenset(
    {
        *("sep", "delimiter", "decimal", "thousands", "encoding", "encoding_errors", "compression"),
        *("header", "names", "skiprows", "skipfooter", "nrows", "comment", "skip_blank_lines"),
        *("quotechar", "quoting", "doublequote", "escapechar", "lineterminator", "on_bad_lines"),
        *("skipinitialspace", "na_values", "keep_default_na", "true_values", "false_values"),
    }
)
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip", ".zst": "zstd"}
_OPENERS: dict[str | None, Callable[..., Any]] = {
    None: open,
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
}


class Delimited:
    """`name` is the path as the code spells it, from which pandas infers the compression."""

    def __init__(self, path: Path, name: str, options: Mapping[str, object]) -> None:
        self._path = path
        self._options = _format_options(options)
        self._compression = _compression(name, self._options.pop("compression", "infer"))
        self._separator = self._options.get("delimiter") or self._options.get("sep", ",")
        if self._separator is not None and len(self._separator) > 1 and "(" in self._separator:
            raise UnreadableData("its separator is a pattern that could take any time to match")
        # Only pandas' far slower Python parser handles other separators, and footers.
        fast = self._separator == r"\s+" or len(self._separator or "") == 1
        self._limit = MAX_BYTES if fast and "skipfooter" not in self._options else MAX_BYTES // 8
        encoding = self._options.get("encoding") or "utf-8"
        self._lines_end_in_one_byte = "\n\n".encode(encoding).endswith(b"\n\n")
        self._sample = self._read()
        self.columns = tuple(map(str, self._sample.frame.columns))

    def sample(self, columns: Sequence[str]) -> Sample:
        positions = [self.columns.index(column) for column in columns]
        return self._sample._replace(frame=self._sample.frame.iloc[:, positions])

    def _read(self) -> Sample:
        with self._open() as stream:
            start = stream.read(self._limit + 1)
        separator = (self._separator or ",")[:1].replace("\\", " ").encode()
        if any(line.count(separator) >= MAX_COLUMNS for line in start[:_START_BYTES].splitlines()):
            raise UnreadableData(f"it has more than {MAX_COLUMNS:,} columns")
        if len(start) <= self._limit:
            return Sample(self._parse(start))
        self._options.pop("skipfooter", None)
        if spread := self._spread(start[:_START_BYTES]):
            return spread
        # The cut may fall inside a quoted field or a character, so stop well before it.
        wanted = self._options.get("nrows")
        rows = len(start.splitlines()) * 9 // 10
        while rows:
            try:
                frame = self._parse(
                    start, nrows=min(rows, wanted or rows), encoding_errors="replace"
                )
            except pd.errors.ParserError:
                rows //= 8
                continue
            if len(frame) == wanted:
                return Sample(frame)
            return Sample(frame.iloc[:-1], Extent.START)
        raise UnreadableData("its first rows could not be parsed")

    def _spread(self, start: bytes) -> Sample | None:
        """Stretches from all over the file, if a row's start can be found from any byte."""
        if self._compression or self._options.get("nrows") or not self._lines_end_in_one_byte:
            return None
        if not isinstance(self._options.get("skiprows") or 0, int):
            return None
        start = start[: start.rfind(b"\n") + 1]
        if not start:
            return None
        budget = self._limit // 2
        length = max(budget // _STRETCHES, 8 * len(start) // start.count(b"\n"))
        count = max(budget // length, 1)
        stretches = []
        with self._path.open("rb") as stream:
            for offset in stretch_starts(self._path.stat().st_size, length, count):
                stream.seek(offset)
                stretch = stream.read(length)
                stretches.append(stretch[stretch.find(b"\n") + 1 : stretch.rfind(b"\n") + 1])
        text = b"".join([start, *stretches])
        quote = self._options.get("quotechar", '"').encode()
        if quote in text and any(line.count(quote) % 2 for line in text.split(b"\n")):
            return None  # a field may span lines
        # The start is there for its header; its rows would outweigh the others.
        return Sample(self._parse(text).iloc[len(self._parse(start)) :], Extent.SPREAD, count)

    def _parse(self, content: bytes, **overrides: Any) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):
            frame: pd.DataFrame = pd.read_csv(io.BytesIO(content), **self._options | overrides)
        return frame

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self._compression == "zip":
            with zipfile.ZipFile(self._path) as archive:
                if len(archive.namelist()) != 1:
                    raise UnreadableData("the archive does not hold exactly one file")
                with archive.open(archive.namelist()[0]) as stream:
                    yield stream
        elif self._compression in _OPENERS:
            with _OPENERS[self._compression](self._path, "rb") as stream:
                yield stream
        else:
            raise UnreadableData("only gzip, bz2, xz and zip compression is read")


def _compression(name: str, option: Any) -> str | None:
    method = option.get("method") if isinstance(option, dict) else option
    if method != "infer":
        return method or None
    suffixes = Path(name.lower()).suffixes[-2:]
    if ".tar" in suffixes:
        return "tar"
    return _COMPRESSIONS.get(suffixes[-1]) if suffixes else None


def _format_options(options: Mapping[str, object]) -> dict[str, Any]:
    kept = {name: value for name, value in options.items() if name in _FORMAT_OPTIONS}
    if options.get("delim_whitespace") is True:
        kept["sep"] = r"\s+"
    if options.get("index_col") is False:  # says that rows end in a separator
        kept["index_col"] = False
    if kept.get("names") is not None and "usecols" in options:  # says what the names are for
        kept["usecols"] = options["usecols"]
    if not kept.get("skipfooter"):
        kept.pop("skipfooter", None)
    for name, value in kept.items():
        if not _is_plain(value):
            raise UnreadableData(f"the value of `{name}` is not known")
    skipped = kept.get("skiprows")
    if isinstance(skipped, int) and skipped > MAX_BYTES // 16:  # pandas would make a set of them
        raise UnreadableData("`skiprows` reaches past what is read")
    return kept


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)

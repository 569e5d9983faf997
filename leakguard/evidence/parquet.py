"""A bounded read of some columns of a Parquet file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from leakguard.evidence.sample import Extent, Sample, UnreadableData, stretch_starts

MAX_KEPT_ROWS = 2**20
MAX_SCANNED_ROWS = 2**25
MAX_SCANNED_BYTES = 2**29
MAX_KEPT_BYTES = 2**26
_BATCH_ROWS = 2**13


class Parquet:
    def __init__(self, path: Path) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise UnreadableData(
                "Parquet needs pyarrow, which the `parquet` extra installs"
            ) from None
        self._path = path
        self.columns: tuple[str, ...] = tuple(pyarrow.parquet.read_schema(path).names)

    def sample(self, columns: Sequence[str]) -> Sample:
        import pyarrow
        import pyarrow.parquet

        # Without a buffer size, pyarrow loads a row group's whole column at once.
        with pyarrow.parquet.ParquetFile(self._path, buffer_size=2**20, pre_buffer=False) as file:
            total = file.metadata.num_rows
            extent = Extent.WHOLE if total <= MAX_KEPT_ROWS else Extent.SPREAD
            if total > MAX_SCANNED_ROWS:
                extent = Extent.START
            length = _BATCH_ROWS
            if extent is Extent.SPREAD:
                length = _BATCH_ROWS * MAX_KEPT_ROWS // total
            count = min(total, MAX_SCANNED_ROWS) // _BATCH_ROWS + 1
            starts = stretch_starts(count * _BATCH_ROWS, length, count)
            kept = []
            rows = scanned_bytes = kept_bytes = 0
            for number, batch in enumerate(file.iter_batches(_BATCH_ROWS, columns=list(columns))):
                scanned_bytes += batch.nbytes
                if extent is Extent.SPREAD:
                    share = len(batch) / _BATCH_ROWS
                    first = int(starts[number % count] % _BATCH_ROWS * share)
                    last = min(first + round(length * share), len(batch))
                    # `take` copies, whereas a slice would keep the whole batch alive.
                    batch = batch.take(pyarrow.array(range(first, last), pyarrow.int32()))
                kept.append(batch)
                rows += len(batch)
                kept_bytes += batch.nbytes
                too_large = scanned_bytes > MAX_SCANNED_BYTES or kept_bytes > MAX_KEPT_BYTES
                if too_large or (extent is Extent.START and rows >= MAX_KEPT_ROWS):
                    extent = Extent.START
                    break
        if not kept:
            raise UnreadableData("it has no rows")
        frame = pyarrow.Table.from_batches(kept).to_pandas(ignore_metadata=True)
        return Sample(frame, extent, len(kept))

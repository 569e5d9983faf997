"""Count the classes of the scored rows, as evidence of imbalance."""

from __future__ import annotations

import numpy as np

from leakguard.config.settings import Declared
from leakguard.model.events import Basis, Evidence
from leakguard.runtime.fingerprints.hashing import Fingerprints, spread

_MAX_CLASSES = 100
_STANDARD_ERRORS = 4  # how far a class count may stray by chance
_EVEN_RATIO = 1.5  # of the largest class to the smallest; below it there is no imbalance


class ClassCounts:
    """The number of rows in each class."""

    def __init__(self, label: Fingerprints, declared: Declared) -> None:
        self._declared = declared
        self._name = label.names[0] if label.names else None
        self._numeric = bool(label.numeric[0])
        self._counts: dict[int, int] = {}
        bits = label.bits[0]
        if len(np.unique(bits[spread(len(bits), 4 * _MAX_CLASSES)])) <= _MAX_CLASSES:
            values, counts = np.unique(bits, return_counts=True)
            self._counts = dict(zip(values.tolist(), counts.tolist(), strict=True))

    def pool(self, training: ClassCounts) -> None:
        """A small test set can be skewed by chance, so add the training labels if they agree."""
        size, total = sum(self._counts.values()), sum(training._counts.values())
        if not (size and total and self._counts.keys() <= training._counts.keys()):
            return
        for value, count in training._counts.items():
            share = count / total
            if (
                abs(self._counts.get(value, 0) - size * share)
                > _STANDARD_ERRORS * (size * share) ** 0.5
            ):
                return
        self._counts = {v: c + self._counts.get(v, 0) for v, c in training._counts.items()}

    @property
    def is_uneven(self) -> bool:
        """A quick test, without which there is no imbalance."""
        counts = self._counts.values()
        nearly_even = max(counts, default=0) < _EVEN_RATIO * min(counts, default=1)
        return not nearly_even or self._name in self._declared.imbalanced

    def imbalance(self) -> Evidence | None:
        if self._name in self._declared.imbalanced:
            return Evidence(Basis.DECLARED, f"`{self._name}` is declared imbalanced", self._name)
        counts = list(self._counts.values())
        if not self.is_uneven or self._name in self._declared.balanced:
            return None
        from leakguard.evidence import in_memory

        bits = np.array(list(self._counts), np.uint32)
        classes = bits.view(np.float32) if self._numeric else np.arange(2, len(bits) + 2)
        return in_memory.imbalance(np.repeat(classes, counts), self._name) or None

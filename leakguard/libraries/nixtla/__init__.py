"""statsforecast and mlforecast, and the metrics that they share."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "statsforecast",
    loaded_for="statsforecast mlforecast utilsforecast",
    triggers=("statsforecast",),
)

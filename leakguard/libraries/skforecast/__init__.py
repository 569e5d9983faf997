"""skforecast."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "skforecast",
    loaded_for="skforecast",
    triggers=("skforecast",),
)

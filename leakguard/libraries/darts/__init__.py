"""darts."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "darts",
    extends="pandas numpy",
    loaded_for="darts",
    triggers=("darts",),
)

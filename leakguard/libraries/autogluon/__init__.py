"""AutoGluon."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "autogluon",
    loaded_for="autogluon",
    triggers=("autogluon",),
)

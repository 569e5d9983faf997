"""PyCaret."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "pycaret",
    loaded_for="pycaret",
    triggers=("pycaret",),
)

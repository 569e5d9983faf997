"""Prophet."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "prophet",
    loaded_for="prophet fbprophet",
    well_known={"Prophet": "prophet.Prophet"},
)

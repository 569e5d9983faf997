"""H2O."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "h2o",
    extends="pandas numpy",
    loaded_for="h2o",
    distinctive="split_frame asfactor as_data_frame",
)

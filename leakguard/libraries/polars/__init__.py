"""polars."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "polars",
    extends="numpy torch",
    well_known={"pl": "polars"},
    runtime_hooks={
        "polars": {
            "draw": "DataFrame.sample",
            "narrow": "DataFrame.__getitem__ DataFrame.drop DataFrame.select",
        }
    },
)

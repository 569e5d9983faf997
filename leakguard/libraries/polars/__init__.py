"""polars."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "polars",
    verbs={
        "reads": "read_ipc scan_csv scan_parquet",
        "writes": "write_parquet write_ipc sink_parquet",
        "writes_csv": "write_csv sink_csv",
        "stores": "write_database",
    },
    extends="numpy torch",
    well_known={"pl": "polars"},
    runtime_hooks={
        "polars": {
            "draw": "DataFrame.sample",
            "narrow": "DataFrame.__getitem__ DataFrame.drop DataFrame.select",
        }
    },
)

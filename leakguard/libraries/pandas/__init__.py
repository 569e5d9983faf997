"""pandas, and the libraries that copy its interface."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "pandas",
    packages="dask cudf modin",
    extends="numpy torch",
    # Together, these two cut a test set out by hand.
    triggers=((r"\.sample\([^)]{0,200}frac", r"\.drop\("),),
    well_known={"pd": "pandas", "DataFrame": "pandas.DataFrame", "read_csv": "pandas.read_csv"},
    runtime_hooks={
        "pandas": {
            "draw": "DataFrame.sample core.groupby.DataFrameGroupBy.sample",
            "narrow": "DataFrame.__getitem__ DataFrame.drop DataFrame.pop",
            "rank": "DataFrame.corr DataFrame.corrwith",
            "transform": "qcut",
        }
    },
)

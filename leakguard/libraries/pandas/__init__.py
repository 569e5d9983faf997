"""pandas, and the libraries that copy its interface."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "pandas",
    verbs={
        "reads": """
            read_csv read_table read_parquet read_excel read_json read_feather read_hdf read_stata
            read_sas read_pickle read_fwf read_spss read_orc read_xml
        """,
        "writes": "to_parquet to_pickle to_feather to_excel to_hdf to_json",
        "writes_csv": "to_csv",
        "stores": "to_sql",
    },
    packages="dask cudf modin",
    extends="numpy torch",
    signatures={
        "pandas.cut": "x bins right labels retbins",
        "pandas.qcut": "x q labels retbins",
        "pandas.DataFrame.asfreq": "freq method",
        "pandas.DataFrame.diff": "periods axis",
        "pandas.DataFrame.rank": "axis",
        "pandas.DataFrame.rolling": "window min_periods center win_type on closed",
        "pandas.DataFrame.shift": "periods freq axis",
    },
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

"""What a repair must know of pandas' functions and methods."""

from leakguard.libraries.pandas import SPEC
from leakguard.model.behaviours import Behaviour

SPEC.behaves(
    Behaviour.KEEPS_ROWS | Behaviour.KEEPS_VALUES,
    """
    DataFrame Series copy values to_numpy as_matrix tolist to_list to_frame reset_index pop
    select_dtypes _get_numeric_data infer_objects add_prefix add_suffix insert set_index
    """,
)
SPEC.behaves(
    Behaviour.KEEPS_ROWS,
    """
    astype fillna replace map apply progress_apply applymap transform assign rename clip
    round abs where mask isna isnull notna notnull isin between get_dummies to_numeric to_datetime
    cut qcut add sub subtract mul multiply div divide pow ffill bfill interpolate
    """,
)
SPEC.behaves(Behaviour.KEEPS_ROWS_BY_COLUMNS, "drop dropna sum mean median std min max")
SPEC.behaves(
    Behaviour.KEEPS_VALUES,
    "drop dropna drop_duplicates sort_values sort_index sample head tail query concat append merge",
)
SPEC.behaves(Behaviour.STACKS, "concat append")
SPEC.behaves(Behaviour.BY_POSITION, "iloc")
SPEC.behaves(Behaviour.LOOKS_UP, "merge")
SPEC.behaves(Behaviour.JOINS_BY_INDEX, "join")
SPEC.behaves(Behaviour.IN_PLACE, "insert pop update")
SPEC.behaves(
    Behaviour.GIVES_PANDAS,
    """
    DataFrame Series concat get_dummies read_csv read_table read_excel read_json read_parquet
    read_feather read_hdf read_sql
    """,
)
SPEC.behaves(Behaviour.GIVES_ARRAY, "values to_numpy as_matrix")
SPEC.behaves(Behaviour.GIVES_LIST, "tolist to_list")
SPEC.behaves(Behaviour.NEW_INDEX, "reset_index merge")
SPEC.behaves(Behaviour.OTHER_INDEX, "set_index")
SPEC.behaves(Behaviour.READS, "read_csv read_table read_excel")
SPEC.behaves(Behaviour.FILLS, "fillna")
SPEC.behaves(Behaviour.TESTS, "isna isnull notna notnull isin between")
SPEC.behaves(Behaviour.SUMMARISES, "mean median mode std var min max quantile")
SPEC.behaves(Behaviour.CENTRAL, "mean median mode")
SPEC.behaves(Behaviour.COUNTS, "count size nunique value_counts sum")
SPEC.behaves(Behaviour.BOUNDS, "min max")
SPEC.behaves(Behaviour.NEEDS_RANGE, "pow cut")
SPEC.behaves(Behaviour.CASTS, "astype")
SPEC.behaves(Behaviour.PARSES_TIMES, "to_datetime")
SPEC.behaves(Behaviour.WIDENS, "get_dummies")
SPEC.behaves(Behaviour.DISPLAYS, "head tail info describe hist plot boxplot value_counts")

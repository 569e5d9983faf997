"""What a repair must know of the functions and methods of numpy and scipy."""

from leakguard.libraries.numpy import SPEC
from leakguard.model.behaviours import Behaviour

SPEC.behaves(
    Behaviour.KEEPS_ROWS | Behaviour.KEEPS_VALUES | Behaviour.GIVES_ARRAY,
    "array asarray toarray todense tocsr csr_matrix",
)
SPEC.behaves(Behaviour.KEEPS_ROWS, "log log1p log2 log10 exp expm1 sqrt float32 float64 nan_to_num")
SPEC.behaves(Behaviour.KEEPS_ROWS_BY_COLUMNS, "delete expand_dims")
SPEC.behaves(
    Behaviour.RESHAPES | Behaviour.KEEPS_VALUES | Behaviour.GIVES_ARRAY, "reshape ravel flatten"
)
SPEC.behaves(Behaviour.SIDE_BY_SIDE | Behaviour.GIVES_ARRAY, "hstack column_stack")
SPEC.behaves(Behaviour.STACKS_VECTORS, "hstack")
SPEC.behaves(Behaviour.STACKS | Behaviour.GIVES_ARRAY, "concatenate vstack")
SPEC.behaves(Behaviour.GIVES_ARRAY, "arange loadtxt genfromtxt standard_normal")
SPEC.behaves(Behaviour.COUNTS_ROWS, "shape")
SPEC.behaves(Behaviour.IN_PLACE, "shuffle sort resize")
SPEC.behaves(
    Behaviour.SUMMARISES,
    "percentile amin amax ptp nanmean nanmedian nanstd nanvar nanmin nanmax nanpercentile",
)
SPEC.behaves(Behaviour.CENTRAL, "nanmean nanmedian")
SPEC.behaves(Behaviour.BOUNDS, "amin amax ptp nanmin nanmax")
SPEC.behaves(
    Behaviour.NEEDS_RANGE,
    """
    sqrt log log1p log2 log10 power arcsin arccos arctanh logit boxcox boxcox1p bincount digitize
    uint8 uint16 uint32
    """,
)

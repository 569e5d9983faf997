"""Tests on a file's text that say, without parsing, whether it can matter.

A finding needs a split, a fit or a score somewhere in the program. A file with none of them
matters only as a part of another file's program: imported by it, calling it, or writing a file
that it reads.
"""

# Lower-case fragments; every name that splits, trains or scores contains one of them.
_MODELLING = (
    "sklearn",
    "train_test_split",
    "cross_val",
    "kfold",
    "shufflesplit",
    "random_split",
    "randomsplit",
    ".fit(",
    ".fit (",
    "fit_transform",
    "fit_generator",
    "partial_fit",
    "xgboost",
    "lightgbm",
    "catboost",
    ".backward(",
    "_score(",
    "kedro.pipeline",
)


def models(text: str) -> bool:
    """Whether the code may split, train or score."""
    lowered = text.lower()
    return any(fragment in lowered for fragment in _MODELLING) or (
        ".sample(" in lowered and ".drop(" in lowered and "frac" in lowered
    )

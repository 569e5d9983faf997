"""A test on a file's text that says, without parsing, whether it can matter.

A finding needs a split, a fit or a score somewhere in the program. A file with none of them
matters only as a part of another file's program: imported by it, calling it, or writing a file
that it reads.
"""

import re

# Every name that splits, trains or scores matches one of these. Each is a pass over every file, so
# there are few, and each starts with plain text, for which `re` searches many times faster.
_MODELLING = (
    r"fit(?:(?<=\.fit) ?\(|_transform|_generator|(?<=partial_fit))",
    r"plit(?:(?<=_test_split)|(?<=ShuffleSplit)|(?<=random_split)|(?<=randomSplit))",
    r"k(?:(?<=sk)learn|(?<=\.back)ward\(|edro\.pipeline)",
    r"b(?:(?<=xgb)oost|(?<=catb)oost|(?<=lightgb)m)",
    r"KFold",
    r"cross_val",
    r"_score\(",
)
_SAMPLING = r"\.sample\([^)]{0,200}frac"


def models(text: str) -> bool:
    """Whether the code may split, train or score."""
    return any(re.search(pattern, text) for pattern in _MODELLING) or bool(
        re.search(_SAMPLING, text) and ".drop(" in text
    )

"""Stop at a column that alone tells the label, before any score can bless it."""

from collections.abc import Iterable

import pandas as pd

from leakguard.evidence.columns import coded
from leakguard.evidence.giveaways import find

from .loading import DataError
from .settings import CUSTOMER, LABEL, TIME


def refuse_giveaways(rows: pd.DataFrame, label: str, accepted: Iterable[str]) -> None:
    """The test is that of LG304. `label` is the user's name for it."""
    features = [
        coded(name, rows[name]) for name in rows.columns if name not in (CUSTOMER, TIME, LABEL)
    ]
    if found := find(features, coded(label, rows[LABEL]), "", frozenset(accepted)):
        raise DataError(
            "".join(f"{evidence.text}.\n" for evidence in found)
            + "Such a column usually restates the label, or is recorded after the customer left. "
            "Leave it out with --drop, or --accept it if it is known when the prediction is made"
        )

"""Faults that lie in the data, and that no line of the pipeline shows."""

import numpy as np
import pandas as pd

from ..settings import CUSTOMER, LABEL, TIME


def twice(rows: pd.DataFrame) -> pd.DataFrame:
    """A copy that kept its id and month would stay on its original's side of every split."""
    again = rows.copy()
    again[CUSTOMER] = "again " + rows[CUSTOMER]
    again[TIME] = rows[TIME].to_numpy()[::-1]
    return pd.concat([rows, again], ignore_index=True)


def with_complaints(rows: pd.DataFrame) -> pd.DataFrame:
    mistakes = np.random.default_rng(0).random(len(rows)) < 0.005
    return rows.assign(complained=rows[LABEL] ^ mistakes.astype(int))

"""Features from an event table, as of each snapshot: no row knows of a later event."""

import pandas as pd

from .settings import CUSTOMER, EVENT_KIND, EVENT_TIME, EVENT_WINDOW_DAYS, TIME

SNAPSHOT = "snapshot_date"
KEYS = [CUSTOMER, SNAPSHOT]
WINDOW = pd.Timedelta(days=EVENT_WINDOW_DAYS)


def add_event_counts(snapshots: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each kind of event: how many the customer had in the weeks before."""
    snapshots = snapshots.assign(**{SNAPSHOT: snapshots[TIME]})
    pairs = snapshots[KEYS].drop_duplicates().merge(events, on=CUSTOMER)
    pairs = pairs[pairs[EVENT_TIME] < pairs[SNAPSHOT]]
    pairs = pairs[pairs[EVENT_TIME] >= pairs[SNAPSHOT] - WINDOW]
    counts = pairs.groupby([*KEYS, EVENT_KIND]).size().unstack(fill_value=0)
    rows = snapshots.merge(counts.reset_index(), on=KEYS, how="left").drop(columns=SNAPSHOT)
    return rows.fillna(dict.fromkeys(counts.columns, 0)).rename_axis(columns=None)

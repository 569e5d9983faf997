"""Fictional e-commerce customers, one row for each month in which they were still with us.

A customer has left once the two months after a snapshot pass without an event.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from .events import add_event_counts
from .settings import CUSTOMER, EVENT_KIND, EVENT_TIME, EVENT_WINDOW_DAYS, LABEL, TIME

MONTHS = 13
FIRST_MONTH = pd.Timestamp("2024-01-01")
WARM_UP = 8  # months simulated before the first row, so that old and new customers are mixed
EVENT_KINDS = ["orders", "returns", "late_deliveries", "support_tickets"]

# The market is the same for every seed; the seed draws the customers.
_market = np.random.default_rng(2024)
CITY_RISK = _market.normal(0, 0.45, 240)
CITY_SHARE = _market.dirichlet(np.full(240, 1.0))
CHANNEL_RISK = _market.normal(0, 0.35, 36)
CHANNEL_SHARE = _market.dirichlet(np.full(36, 2.0))


def generate(rows: int = 20_000, seed: int = 0, months: range = range(MONTHS)) -> pd.DataFrame:
    """`rows` customer-months with their features. Other `months` give other customers."""
    snapshots, events = simulate(rows, seed, months)
    return add_event_counts(snapshots, events).head(rows)


def simulate(rows: int, seed: int, months: range) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The two tables that a shop would have: at least `rows` snapshots, and a log of events."""
    rng = np.random.default_rng([seed, months.start])
    active = -(-rows // len(months))
    customers = _sign_up(rng, first_id=months.start * 10**8, count=active)
    snapshots = []
    for month in range(months.start - WARM_UP, months.stop):
        customers["days_since_signup"] += 30
        customers["active_days"] += rng.binomial(30, expit(customers["engagement"] - 0.8))
        drift = max(month, 0) / MONTHS
        snapshot = _observe(rng, customers, drift)
        leaves = rng.random(active) < _risk(customers, snapshot, drift)
        snapshot[TIME] = FIRST_MONTH + pd.DateOffset(months=month)
        snapshot[LABEL] = leaves.astype(int)
        if month in months:
            snapshots.append(snapshot)

        customers["orders"] = snapshot["orders"]
        newcomers = _sign_up(rng, customers["number"].max() + 1, int(leaves.sum()))
        customers = pd.concat([customers[~leaves], newcomers], ignore_index=True)
    observed = pd.concat(snapshots, ignore_index=True)
    return observed.drop(columns=EVENT_KINDS), _as_events(rng, observed)


def _as_events(rng: np.random.Generator, observed: pd.DataFrame) -> pd.DataFrame:
    """Each counted order, return and so on, at some time in the weeks before its snapshot."""
    tables = []
    for kind in EVENT_KINDS:
        counts = observed[kind].to_numpy()
        hours = rng.integers(1, EVENT_WINDOW_DAYS * 24, counts.sum())
        times = observed[TIME].to_numpy().repeat(counts) - pd.to_timedelta(hours, unit="h")
        customers = observed[CUSTOMER].to_numpy().repeat(counts)
        tables.append(pd.DataFrame({CUSTOMER: customers, EVENT_TIME: times, EVENT_KIND: kind}))
    return pd.concat(tables, ignore_index=True)


def _sign_up(rng: np.random.Generator, first_id: int, count: int) -> pd.DataFrame:
    """What stays with a customer. No model ever sees `engagement` or `contentment`."""
    return pd.DataFrame(
        {
            "number": np.arange(first_id, first_id + count),
            "engagement": rng.normal(size=count),
            "contentment": rng.normal(size=count),
            "age": rng.integers(18, 75, count),
            "plan": rng.choice(["basic", "plus", "premium"], count, p=[0.5, 0.3, 0.2]),
            "device": rng.choice(["android", "ios", "web"], count),
            "payment": rng.choice(["card", "invoice", "wallet"], count, p=[0.6, 0.15, 0.25]),
            "city": rng.choice(len(CITY_SHARE), count, p=CITY_SHARE),
            "channel": rng.choice(len(CHANNEL_SHARE), count, p=CHANNEL_SHARE),
            "days_since_signup": rng.integers(0, 30, count),
            "active_days": 0,
            "orders": 0,
        }
    )


def _observe(rng: np.random.Generator, customers: pd.DataFrame, drift: float) -> pd.DataFrame:
    """One month's 20 features. Prices, discounts and late deliveries rise as time passes."""
    count = len(customers)
    engagement = customers["engagement"].to_numpy() + rng.normal(0, 0.6, count)
    contentment = customers["contentment"].to_numpy() + rng.normal(0, 0.6, count)
    orders = rng.poisson(np.exp(1.0 + 0.3 * engagement))
    price = customers["plan"].map({"basic": 18, "plus": 30, "premium": 55}) * (1 + 0.1 * drift)
    snapshot = pd.DataFrame(
        {
            CUSTOMER: customers["number"].map("C{:06d}".format),
            "age": customers["age"],
            "plan": customers["plan"],
            "device": customers["device"],
            "payment": customers["payment"],
            "city": customers["city"].map("city-{:03d}".format),
            "channel": customers["channel"].map("channel-{:02d}".format),
            "days_since_signup": customers["days_since_signup"],
            "active_days": customers["active_days"],
            "days_since_login": rng.lognormal(1.8 - 0.4 * engagement, 0.7).round(),
            "sessions": rng.poisson(np.exp(2.0 + 0.4 * engagement)),
            "email_open_rate": expit(0.5 * engagement + rng.normal(-1, 1, count)).round(2),
            "wishlist_items": rng.poisson(3, count),
            "orders": orders,
            "orders_month_before": customers["orders"],
            "monthly_spend": (orders * price * rng.lognormal(0, 0.3, count)).round(2),
            "discount_share": rng.beta(1.5 + 0.5 * drift, 4, count).round(2),
            "returns": rng.binomial(orders, 0.1),
            "late_deliveries": rng.poisson(0.45 + 0.15 * drift, count),
            "support_tickets": rng.poisson(np.exp(-0.8 - 0.3 * contentment)),
            "satisfaction": (3.4 + contentment).round().clip(1, 5),
        }
    )
    # The disengaged have no login on record, and the discontented skip the survey.
    snapshot.loc[rng.random(count) < expit(-2.8 - engagement), "days_since_login"] = np.nan
    snapshot.loc[rng.random(count) < expit(-1.2 - 0.5 * contentment), "satisfaction"] = np.nan
    snapshot.loc[rng.random(count) < 0.06, "monthly_spend"] = np.nan
    return snapshot


def _risk(customers: pd.DataFrame, seen: pd.DataFrame, drift: float) -> NDArray[np.float64]:
    """The chance of leaving: trends that a line can fit, and combinations that it cannot."""
    trends = (
        -0.45 * customers["engagement"]
        - 0.35 * customers["contentment"]
        + CITY_RISK[customers["city"]]
        + CHANNEL_RISK[customers["channel"]]
        + 0.9 * seen["days_since_login"].isna()
        + 0.12 * (seen["orders_month_before"] - seen["orders"])
        + (0.5 + 1.0 * drift) * seen["discount_share"]
    )
    combinations = (
        2.4 * ((seen["late_deliveries"] > 0) & (seen["support_tickets"] > 0))
        + 2.4 * ((seen["discount_share"] > 0.4) & (seen["plan"] == "basic"))
        + 2.4 * ((seen["days_since_login"] > 12) & (seen["days_since_signup"] < 150))
        + 1.4 * ((seen["age"] < 26) | (seen["age"] > 66))
    )
    return np.asarray(expit(-3.55 + trends + combinations), dtype=np.float64)

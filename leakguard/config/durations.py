"""Lengths of time as pandas, polars, SQL and the configuration spell them."""

from __future__ import annotations

DAYS_IN = {
    "second": 1 / 86_400,
    "minute": 1 / 1_440,
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": 30.4375,
    "quarter": 91.3125,
    "year": 365.25,
}
_SHORT = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_SHORT |= {"dd": "day", "w": "week", "wk": "week", "mo": "month", "mon": "month", "mm": "month"}
_SHORT |= {"q": "quarter", "y": "year", "yy": "year", "yr": "year"}


def unit_named(text: str) -> str | None:
    """A key of `DAYS_IN`. A bare "m" is none, as it means minutes to some and months to others."""
    text = text.strip().lower()
    text = _SHORT.get(text) or text.removesuffix("s")
    return text if text in DAYS_IN else _SHORT.get(text) if len(text) > 1 else None


def split_duration(text: str) -> tuple[str, str] | None:
    """The amount and the unit of a text such as "60d" or "-3 months"."""
    text = text.strip()
    amount = text.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
    unit = unit_named(text[len(amount) :])
    return (amount.strip(), unit) if unit and amount else None

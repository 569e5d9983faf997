from pathlib import Path

import pandas as pd

SALES = Path(__file__).parent.parent / "data" / "sales.csv"


def load_sales():
    return pd.read_csv(SALES, parse_dates=["date"]).sort_values("date")

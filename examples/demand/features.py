FEATURES = ["price", "units_last_week", "weekday_level"]


def add_features(sales):
    sales["weekday"] = sales["date"].dt.day_of_week
    sales["units_last_week"] = sales["units"].shift(7)
    sales["weekday_level"] = sales.groupby("weekday")["units"].transform("mean")
    return sales.dropna()

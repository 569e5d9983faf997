"""Run it from the examples folder: python -m demand.train"""

from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

from .data import load_sales
from .features import FEATURES, add_features


def main():
    sales = add_features(load_sales())
    train, test = train_test_split(sales, test_size=0.2, random_state=0)

    model = RandomForestRegressor(n_estimators=50, random_state=0)
    model.fit(train[FEATURES], train["units"])
    error = mean_absolute_error(test["units"], model.predict(test[FEATURES]))
    print(f"Mean absolute error: {error:.1f} units")


if __name__ == "__main__":
    main()

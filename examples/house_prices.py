"""Predict house prices. The scaler sees the test rows before they are set aside."""

from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

X, y = make_regression(n_samples=500, n_features=12, noise=20, random_state=0)

scaler = StandardScaler()
X = scaler.fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

model = Ridge().fit(X_train, y_train)
print(f"R2: {model.score(X_test, y_test):.3f}")

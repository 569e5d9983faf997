DATA = """\
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(20, 7, (300, 200))).add_prefix("x")
y = pd.Series(rng.integers(0, 2, 300), name="label")
"""
SELECT = "Z = SelectKBest(k=20).fit_transform(X, y)"
SELECT_NOTHING = "Z = X.to_numpy()"
TRAIN = """\
X_train, X_test, y_train, y_test = train_test_split(Z, y, random_state=0)
model = LogisticRegression(max_iter=500).fit(X_train, y_train)
"""
SCORE = "print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))"

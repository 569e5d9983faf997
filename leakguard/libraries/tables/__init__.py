"""One table a library: module, then role, then the public names that play it."""

from leakguard.libraries.tables import (
    boosting,
    encoders,
    imblearn,
    networks,
    others,
    sklearn,
    statsmodels,
)

TABLES = (
    sklearn.TABLE,
    imblearn.TABLE,
    boosting.TABLE,
    encoders.TABLE,
    networks.TABLE,
    statsmodels.TABLE,
    others.TABLE,
)

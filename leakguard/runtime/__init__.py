"""The runtime checker: it watches real fits and scorings, and writes the log that the rules read.

Importing this package imports neither numpy nor scikit-learn, since a script may set environment
variables that they read as they load.
"""

from leakguard.runtime.errors import LeakageError, LeakageWarning
from leakguard.runtime.guarding import guard, unguard

__all__ = ["LeakageError", "LeakageWarning", "guard", "unguard"]

import json
import os
import time
from textwrap import dedent

import pytest

from leakguard.config.lookup import Configuration
from leakguard.project.session import CheckRequest, ProjectSession
from leakguard.repairs.planning import with_fixes

LEAK = """\
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
df = pd.read_csv("houses.csv")
X, y = df.drop(columns="price"), df["price"]
X = StandardScaler().fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y)
print(LinearRegression().fit(X_train, y_train).score(X_test, y_test))
"""

# The leak is in the helper, and only its caller shows that it is one.
HELPER = """\
from sklearn.preprocessing import StandardScaler

def scaled(X):
    return StandardScaler().fit_transform(X)
"""
CALLER = LEAK.replace("sklearn.preprocessing import StandardScaler", "helper import scaled")
CALLER = CALLER.replace("StandardScaler().fit_transform", "scaled")


class Folder:
    """A project on disk, and checks of it that give short answers."""

    leak, helper, caller = LEAK, HELPER, CALLER

    def __init__(self, root):
        self.root = root
        self.write("pyproject.toml", "")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    def notebook(self, name, *sources, **top):
        cells = [
            source if isinstance(source, dict) else {"cell_type": "code", "source": source}
            for source in sources
        ]
        return self.write(name, json.dumps({"cells": cells, "nbformat": 4, **top}))

    def analyse(self, *names, configuration=None, workers=None, **options):
        """Sets `runs`, the number of programs that the cache did not spare."""
        self.runs = 0
        options.setdefault("cache", False)
        if options["cache"]:
            time.sleep(0.03)  # the cache does not trust a file that was written just now
        paths = [str(self.root / name) for name in names or ["."]]
        request = CheckRequest(paths, configuration or Configuration(), **options)
        with ProjectSession(with_fixes, own_process=True, workers=workers) as session:
            return session.run(request, lambda done, _: setattr(self, "runs", done))

    def found(self, *names, **options):
        result = self.analyse(*names, **options)
        assert result.failures == []
        return [self.brief(finding) for finding in result.findings]

    def checked(self, *names, **options):
        return [self.relative(path) for path in self.analyse(*names, **options).files]

    def brief(self, finding):
        span = finding.span
        cell = f"[{span.cell}]" if span.cell else ""
        return f"{self.relative(span.filename)}{cell}:{span.row} {finding.code}"

    def relative(self, path):
        return os.path.relpath(path, self.root).replace(os.sep, "/")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")

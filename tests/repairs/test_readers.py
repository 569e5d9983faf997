"""A step whose result or object is needed where it stands is not moved, but learns from less."""

import numpy as np
import pytest

from tests.oracle.running import alike, changed, run, table
from tests.repairs.programs import FILL, SCALE, codes, fix, write

PARTS = 'X = df[["a", "b"]]\ny = df["label"]\nSPLIT\nSCORE'

READERS = {
    "another model reads it": (f"LOAD\n{SCALE}\nKMeans().fit(X)\nSPLIT\nSCORE"),
    "it is saved": (f'LOAD\n{SCALE}\nnp.save("X.npy", X)\nSPLIT\nSCORE'),
    "it is read after the split": (f"LOAD\n{SCALE}\nSPLIT\nSCORE\nall = model.predict(X)"),
    "a function reads it": (f"def top():\n    return X.max()\nLOAD\n{SCALE}\nSPLIT\nSCORE\ntop()"),
    "a lambda reads it": (f"top = lambda: X.max()\nLOAD\n{SCALE}\nSPLIT\nSCORE\nmost = top()"),
    "it is looked up by name": (f'LOAD\n{SCALE}\nSPLIT\nSCORE\nmost = eval("X").max()'),
    "a summary of it is kept": (f"LOAD\n{SCALE}\nmost = X.max()\nSPLIT\nSCORE\nassert most"),
    "the object is replaced": (f"LOAD\n{SCALE}\nscaler = MinMaxScaler()\nSPLIT\nSCORE"),
    "the columns change": (
        'LOAD\nsome = ["a"]\nX[some] = StandardScaler().fit_transform(X[some])\n'
        'some.append("b")\nSPLIT\nSCORE'
    ),
    "a feature is derived from it": (
        f'READ\n{FILL}\ndf["e"] = df["a"] * 2\n' + PARTS.replace('"b"', '"e"')
    ),
    "the frame has another name": (f"READ\nsame = df\n{FILL}\n{PARTS}\nsame.to_csv('out.csv')"),
    "columns are taken by position": (
        f"READ\n{FILL}\nX = df[['a']]\ny = df.iloc[:, -1]\nSPLIT\nSCORE"
    ),
    "the caller's frame is changed": (
        f"def parts(df):\n    {FILL}\n"
        "    return train_test_split(df[['a']], df['label'], random_state=0)\n"
        "READ\nX_train, X_test, y_train, y_test = parts(df)\nSCORE"
    ),
    "a rebuilt frame's index gives positions": (
        "LOAD\nX, y = X[5:], y[5:]\n"
        "X = pd.DataFrame(StandardScaler().fit_transform(X))\nSPLIT\nSCORE\ny.iloc[X_test.index]"
    ),
    "what is displayed is saved too": (
        f"LOAD\n{SCALE}\ntop = X.max()\nprint(top)\njoblib.dump(top, 'top.joblib')\nSPLIT\nSCORE"
    ),
    "a function uses the object before the split": (
        f"LOAD\n{SCALE}\n"
        "def scaled(rows):\n    return scaler.transform(rows)\n"
        "joblib.dump(scaled(X), 'all.joblib')\nSPLIT\nSCORE"
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_every_variable_keeps_its_rows_and_nothing_leaks(tmp_path, name):
    script = write(tmp_path, READERS[name])
    before = run(script, table()).variables
    assert (fix(script), codes(script)) == (0, [])
    after = run(script, table())
    for variable in ("df", "X", "X_train", "X_test", "y_test"):
        old, new = before.get(variable), after.variables.get(variable)
        assert (type(old), np.shape(old)) == (type(new), np.shape(new))
        assert not hasattr(old, "index") or old.index.equals(new.index)
    held_out = after.variables["y_test"].index
    assert alike(run(script, changed(table(), held_out)).trained[0], after.trained[0])

"""A library plugs in through its spec alone."""

import pytest

from leakguard.config.settings import Settings
from leakguard.interpreter.dispatch import Dispatcher
from leakguard.interpreter.program import run_program
from leakguard.interpreter.spec import DuplicateError, LibrarySpec
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import public_names, specs
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.triggers import may_model
from leakguard.model.roles import Role
from leakguard.syntax.modules import Project


def logs_of(folder, code, *more_specs):
    script = folder / "main.py"
    script.write_text(code)
    project = Project(str(folder), Settings())
    return run_program((*specs(), *more_specs), project, [str(script)], frozenset()).logs


def test_a_method_means_what_its_own_library_says(tmp_path):
    filtered = []
    spec = LibrarySpec("acme")
    spec.function("acme", "load")(lambda call: in_dialect(read_frame(call), "acme"))
    spec.method(Frame, "filter")(lambda frame, call: filtered.append(call.site.span().row) or frame)
    code = """import acme, pandas, polars
pandas.read_csv("a.csv").filter(["x"])
acme.load("a.csv")[["x"]].filter("x > 0")
polars.read_csv("a.csv").filter(polars.col("x") > 0)
acme.load("a.csv").fillna(0)
"""
    (log,) = logs_of(tmp_path, code, spec)
    assert filtered == [3]
    assert [(gap.site.span().row, gap.reason) for gap in log.gaps] == [
        (5, "the rows go through `.fillna`, which is not known")
    ]


@pytest.mark.parametrize(
    ("code", "loads", "reached"),
    [
        ("import acme\nacme.load('a.csv').keep()", 1, ["keep"]),
        ("rows.keepRows()\nrows.keepRows()", 1, ["keepRows", "keepRows"]),
        ("import pandas\nrows.keep()\npandas.read_csv('a.csv').keep()", 0, []),
    ],
)
def test_handlers_are_loaded_on_first_use(tmp_path, code, loads, reached):
    spec = LibrarySpec("acme", loaded_for="acme", distinctive="keepRows")
    loaded, called = [], []

    def load():
        loaded.append(spec)
        spec.function("acme", "load")(lambda call: in_dialect(read_frame(call), "acme"))
        spec.method(Frame, "keep keepRows")(lambda frame, call: called.append(call.name) or frame)

    spec.load_handlers = load
    logs_of(tmp_path, code, spec)
    assert (len(loaded), called) == (loads, reached)


def test_a_name_that_is_claimed_twice_is_an_error():
    spec = LibrarySpec("acme")
    spec.method(Frame, "filter")(print)
    with pytest.raises(DuplicateError):
        spec.method(Frame, "select filter")(print)
    spec.function("pandas", "concat")(print)
    with pytest.raises(DuplicateError, match=r"pandas\.concat"):
        Dispatcher((*specs(), spec))
    rival = LibrarySpec("acme", roles={"sklearn.svm": {Role.TRANSFORMER: "SVC"}})
    with pytest.raises(DuplicateError, match="SVC"):
        Dispatcher((*specs(), rival))


def test_a_file_that_uses_any_known_splitter_is_parsed():
    uses = [
        f"import {dotted.rpartition('.')[0]}\n{dotted}()"
        for dotted, role in public_names().items()
        if role.endswith("splitter")
    ]
    assert [use for use in uses if not may_model(use)] == []


def test_giving_up_and_guessing_are_logged_with_their_place(tmp_path):
    code = """import acme, pandas as pd
from sklearn.model_selection import train_test_split
rows = acme.enrich(pd.read_csv("a.csv"))
train, test = train_test_split(rows)
stacked = pd.concat([pd.read_csv("b.csv"), pd.read_csv("c.csv")])[:900]
"""
    (log,) = logs_of(tmp_path, code)
    assert [(gap.site.span().row, gap.name) for gap in log.gaps] == [(3, "acme.enrich")]
    assert [(guess.site.span().row, guess.reason) for guess in log.assumptions] == [
        (5, "the slice cuts the stacked tables where they meet")
    ]

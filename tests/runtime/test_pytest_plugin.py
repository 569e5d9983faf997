import xml.etree.ElementTree as ET

import pytest

pytest_plugins = ["pytester"]

SUITE = """
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

X, y = make_classification(200, 6, random_state=0)
RARE = make_classification(300, 6, weights=[0.9], random_state=0)
EARLY = StandardScaler().fit_transform(X[:150])

def evaluate(X, y):
    a, b, y_train, y_test = train_test_split(X, y, random_state=0)
    return LogisticRegression().fit(a, y_train).score(b, y_test)

@pytest.fixture(scope="session")
def scaled():
    return StandardScaler().fit_transform(X)

@pytest.fixture(scope="module")
def model():
    return LogisticRegression().fit(X, y)

def test_leaks_by_fixture(scaled):
    evaluate(scaled, y)

def test_sound():
    evaluate(X, y)

def test_leaks_by_cached_fixture(request):
    evaluate(request.getfixturevalue("scaled"), y)

def test_leaks_by_import():
    evaluate(EARLY, y[:150])

def test_leaks_by_fitted_model(model):
    model.score(*train_test_split(X, y, random_state=0)[1::2])

def test_smoke(model):
    model.score(X, y)

def test_accuracy_alone():
    evaluate(*RARE)

@pytest.mark.leakguard_allow("fit-before-split")
def test_allowed(scaled, leakguard_report):
    evaluate(scaled, y)
    assert leakguard_report.scorings == 1

@pytest.mark.leakguard_allow("LG204")
def test_leaks_another_rule(scaled):
    evaluate(scaled, y)
"""
LEAKY = """
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
import pandas as pd
parts = train_test_split(StandardScaler().fit_transform(pd.read_csv("rows.csv")))
"""


@pytest.fixture(autouse=True)
def _loaded(prelude):
    """pytester forgets the modules that a run imports, and numpy cannot be imported twice."""
    import leakguard.runtime.events.recorder  # noqa: F401


@pytest.fixture(autouse=True)
def _without_other_plugins(pytester, monkeypatch):
    """pytester clears this variable."""
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:asyncio -p no:pytest-lsp")


def failed(result):
    lines = (line for line in result.outlines if line.startswith("FAILED"))
    return {line.split()[1].partition("::")[2] for line in lines}


def test_only_the_tests_that_leak_fail(pytester):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest("--leakguard", "--strict-markers")
    result.assert_outcomes(passed=4, failed=5)
    assert all(name.startswith("test_leaks") for name in failed(result))
    result.stdout.fnmatch_lines(
        ["*LG101*StandardScaler is fitted on 200 rows, 50 of which*", "leakguard*: 5 tests leak."]
    )


def test_strict_adds_the_scores_that_stand_alone(pytester):
    pytester.makepyfile(SUITE)
    pytester.makeini("[pytest]\nleakguard_strict = true")
    result = pytester.runpytest("-k", "smoke or accuracy or sound")
    assert failed(result) == {"test_smoke", "test_accuracy_alone"}


def test_nothing_fails_unless_it_is_asked_for(pytester):
    pytester.makepyfile(SUITE)
    pytester.runpytest("--strict-markers").assert_outcomes(passed=9)


def test_it_imports_nothing_unless_it_is_asked_for(pytester):
    pytester.makepyfile("""
        import sys
        def test_modules():
            ours = {name for name in sys.modules if name.startswith("leakguard")}
            packages = {"leakguard", "leakguard.frontends", "leakguard.frontends.pytest"}
            assert ours == {*packages, "leakguard.frontends.pytest.plugin"}
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_xdist_and_junitxml(pytester):
    pytester.makepyfile(test_suite=SUITE, **{"src/prepare": LEAKY})
    options = "--leakguard", "--leakguard-check=src", "-n2", "--junitxml=report.xml"
    result = pytester.runpytest_subprocess(*options)
    result.assert_outcomes(passed=4, failed=6)
    result.stdout.fnmatch_lines(["leakguard checked * fits and 9 scorings: 5 tests leak."])
    failures = ET.parse(pytester.path / "report.xml").findall(".//failure")
    assert sum("error[LG" in failure.get("message") for failure in failures) == 6


def test_the_static_check_is_one_test_a_file(pytester):
    pytester.makepyfile(**{"src/prepare": LEAKY, "src/fine": "import sklearn"})
    pytester.makeini("[pytest]\nleakguard_check = src")
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["collected 2 items", "*LG101*"])
    pytester.runpytest("-k", "fine").assert_outcomes(passed=1, deselected=1)


def test_the_static_check_suits_plugins_that_expect_functions(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:asyncio")  # pytest-lsp is one, if installed
    pytester.makeconftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def database():
            raise RuntimeError("not for a static check")

        def pytest_runtest_call(item):
            assert item.funcargs == {} and item.fixturenames == [] and item.cls is None
            assert item.function.__doc__ and item.obj and item.originalname
    """)
    pytester.makepyfile(**{"src/prepare": LEAKY, "src/fine": "import sklearn"})
    result = pytester.runpytest("--leakguard-check=src")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*LG101*"])


def test_the_static_check_says_where_it_lost_track(pytester):
    lost = """
        import acme
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import cross_val_score
        df = acme.load()
        print(cross_val_score(Ridge(), df[["area"]], df["price"]))
    """
    pytester.makepyfile(**{"src/lost": lost})
    result = pytester.runpytest("--leakguard-check=src")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*Followed 0 of 1 evaluation*", "Lost track at *lost.py:4*"])


def test_a_path_that_is_missing_is_refused(pytester):
    result = pytester.runpytest("--leakguard-check=nowhere")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*nowhere does not exist*"])


@pytest.mark.parametrize(("rules", "message"), [('"LG999"', "unknown rule"), ("", "name the")])
def test_a_marker_must_name_real_rules(pytester, rules, message):
    pytester.makepyfile(f"import pytest\n@pytest.mark.leakguard_allow({rules})\ndef test_it(): ...")
    result = pytester.runpytest("--leakguard")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"*leakguard_allow: {message}*"])


def test_a_test_that_fails_keeps_its_own_message(pytester):
    pytester.makepyfile(SUITE + "\ndef test_broken(scaled):\n    assert evaluate(scaled, y) > 2")
    result = pytester.runpytest("--leakguard", "-k", "broken")
    result.stdout.fnmatch_lines(["E * assert * > 2"])
    result.stdout.no_fnmatch_line("*LG101*")


SMOKE = """
def test_head():
    X_train, _, y_train, _ = train_test_split(X, y, random_state=0)
    assert LogisticRegression().fit(X_train, y_train).score(X[:100], y[:100]) <= 1

def test_head_of_the_training_rows(model):
    assert model.score(X[:100], y[:100]) <= 1

def test_toy_classes():
    assert evaluate(X, X[:, 0] > 0) > 0.8

def test_toy_numbers():
    from sklearn.linear_model import Ridge
    target = 2 * X[:, 0] - X[:, 1]
    assert Ridge().fit(X, target).score(X, target) > 0.9

def test_copied_label():
    import numpy as np
    evaluate(np.c_[X, y], y)
"""


def test_only_the_strict_mode_fails_smoke_tests(pytester):
    pytester.makepyfile(SUITE + SMOKE)
    chosen = "-k", "test_head or test_toy or test_copied"
    result = pytester.runpytest("--leakguard", *chosen)
    assert failed(result) == {"test_copied_label"}
    result.stdout.fnmatch_lines(["--leakguard-strict would also fail 4 tests*LG204, LG301*"])
    pytester.runpytest("--leakguard-strict", *chosen).assert_outcomes(failed=5)


def test_an_unchecked_test_is_named_though_warnings_are_off(pytester, monkeypatch):
    monkeypatch.setattr("leakguard.runtime.sklearn_internals.changes", lambda: "`_score` is gone")
    untraced = """
def test_untraced():
    from sklearn.metrics import f1_score
    f1_score([0, 1], [1, 0])
"""
    pytester.makepyfile(SUITE.replace("EARLY = ", "# ") + untraced)
    options = "-k", "sound or untraced", "-p", "no:warnings"
    result = pytester.runpytest("--leakguard", *options)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(
        [
            "*but 2 tests could not be checked in full.",
            "*::test_sound: `_score` is gone (LG001)",
            "*::test_untraced: lost track at *f1_score*",
        ]
    )
    assert failed(pytester.runpytest("--leakguard-strict", *options)) == {"test_sound"}

import json

from tests.cli.programs import IMPORTS, LEAKY, SCALE, SCORE, SPLIT, TWO_FAULTS, script

FILLS = script(
    "\n".join([*(f'X["{name}"] = X["{name}"].fillna(X["{name}"].mean())' for name in "abc"), SCALE])
).replace('df[["area", "rooms"]]', 'df[["a", "b", "c"]]')
PANEL = f"""{IMPORTS}df = pd.read_csv("visits.csv").sort_values(["user_id", "date"])
df["before"] = df.groupby("user_id")["spend"].shift(1)
X, y = df[["before"]], df["price"]
{SPLIT}{SCORE}"""


def test_json_carries_the_impact(project):
    project.write("train.py", TWO_FAULTS)
    assert {it["code"]: it["impact"] for it in project.findings()} == {
        "LG101": "low",
        "LG402": "high",
    }
    rule = json.loads(project.run("rule", "LG107", "--output-format", "json").out)
    assert rule["impact"] == "low"


def test_fail_on_high_reports_low_impact_and_passes_it(project):
    project.write("train.py", LEAKY)
    done = project.run("check", "--fail-on", "high")
    assert (done.status, "error[LG101]" in done.out) == (0, True)
    assert project.run("check").status == 1
    project.write("train.py", TWO_FAULTS)
    assert project.run("check", "--fail-on", "high").status == 1


def test_a_file_that_was_not_checked_fails_on_high(project):
    project.write("train.py", LEAKY + "def (")
    assert project.run("check", "--fail-on", "high").status == 1


def test_high_impact_comes_first_and_the_summary_names_it(project):
    project.write("train.py", TWO_FAULTS)
    out = project.run("check").out
    assert out.index("error[LG402]") < out.index("error[LG101]")
    assert "Start with LG402 (auc-from-labels) at train.py:12.\n" in out


def test_steps_before_one_split_are_one_diagnostic(project):
    project.write("train.py", FILLS)
    out = project.run("check").out
    assert out.count("-->") == out.count("holds rows out here") == 1
    assert out.count("error[LG102]") == out.count("error[LG101]") == 1
    assert "(and 2 more at the same split)" in " ".join(out.split())
    assert out.count("^^^\n") + out.count("^^^ ") == 4
    assert "4 errors" in out
    assert "Start with" not in out
    assert project.codes() == ["LG102", "LG102", "LG102", "LG101"]


def test_each_finding_of_a_diagnostic_is_suppressed_alone(project):
    project.write("train.py", FILLS.replace(SCALE, SCALE + "  # leakguard: ignore[LG101] fixed"))
    out = project.run("check").out
    assert ("error[LG102]" in out, "error[LG101]" in out) == (True, False)


def test_steps_before_different_splits_stay_apart(project):
    project.write("a.py", LEAKY)
    project.write("b.py", LEAKY)
    assert project.run("check").out.count("error[LG101]") == 2


def test_two_faults_of_one_split_are_one_diagnostic(project):
    project.write("train.py", PANEL)
    first, second, *_ = lines = project.run("check").out.splitlines()
    assert (first[:12], second[:12]) == ("error[LG201]", "error[LG202]")
    assert sum("holds rows out here" in line for line in lines) == 1

import pytest

from tests.cli.programs import (
    CALLER,
    CLEAN,
    HELPER,
    IMPORTS,
    LEAKY,
    LOAD,
    SCALE,
    SCORE,
    TWO_FAULTS,
    script,
)

BOTH = ["LG101", "LG402"]


@pytest.mark.parametrize(
    ("configured", "flags", "expected"),
    [
        ("", "--select LG1", ["LG101"]),
        ("", "--select auc-from-labels", ["LG402"]),
        ("", "--select lg101,LG402", BOTH),
        ("", "--select LG101 --select LG402", BOTH),
        ("", "--select ALL --ignore LG5,LG10", ["LG402"]),
        ("", "--select LG101 --ignore LG1", ["LG101"]),
        ("", "--select LG101 --ignore LG101", []),
        ("", "--ignore ALL --extend-select LG4", ["LG402"]),
        ('ignore = ["LG101"]', "", ["LG402"]),
        ('ignore = ["LG101"]', "--select LG1", ["LG101"]),
        ('ignore = ["LG101"]', "--extend-select LG101", BOTH),
        ('select = ["LG1"]', "--ignore LG101", []),
        ('select = ["LG1"]\nextend-select = ["LG402"]', "", BOTH),
        ("select = []", "", []),
        ("select = []", "--isolated", BOTH),
    ],
)
def test_rules_are_selected_in_ruffs_order(project, configured, flags, expected):
    project.write("train.py", TWO_FAULTS)
    project.configure(configured)
    assert project.codes(*flags.split()) == expected


def test_advice_is_off_until_it_is_selected(project):
    project.write("train.py", script("X = X.fillna(0)"))
    assert project.codes() == []
    assert project.codes("--extend-select", "LG5") == project.codes("--select", "ALL") == ["LG504"]


def test_each_file_takes_the_nearest_configuration(project):
    project.configure('ignore = ["LG101"]')
    project.write("own/leakguard.toml", 'ignore = ["LG402"]')
    project.write("own/pyproject.toml", "[tool.leakguard]\nselect = []")
    project.write("silent/pyproject.toml", '[project]\ndependencies = ["leakguard-ml"]')
    for folder in ("own/deep", "silent"):
        project.write(f"{folder}/train.py", TWO_FAULTS)
    assert project.codes() == ["LG101", "LG402"]
    assert project.codes("own") == ["LG101"]
    assert project.codes("own", "--config", "pyproject.toml") == ["LG402"]


def test_a_file_saved_on_windows_reads_the_same(project):
    project.write("train.py", TWO_FAULTS)
    project.write("leakguard.toml", '\ufeff# réglages\r\nignore = ["LG101"]\r\n')
    assert project.codes() == ["LG402"]


@pytest.mark.parametrize("pattern", ["old", "old/", "./old", "old/*.py", "**/train.py", "tr*.py"])
def test_exclude_yields_to_a_named_file_unless_forced(project, pattern):
    project.write("old/train.py", LEAKY)
    assert project.codes("--exclude", f"other,{pattern}") == []
    project.configure(f'exclude = ["{pattern}"]')
    assert project.codes() == []
    assert project.codes("old/train.py") == ["LG101"]
    assert project.codes("old/train.py", "--force-exclude") == []


def test_exclude_on_the_command_line_starts_from_the_working_directory(project, monkeypatch):
    project.configure("")
    project.write("work/old/train.py", LEAKY)
    assert project.codes("--exclude", str(project.root / "work/old")) == []
    monkeypatch.chdir("work")
    assert project.codes("--exclude", "old/train.py") == []


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('"drafts/*" = ["LG1"]', ["LG402", *BOTH]),
        ('"*.py" = ["fit-before-split"]', ["LG402", "LG402"]),
        ('"!drafts/**" = ["ALL"]', BOTH),
    ],
)
def test_per_file_ignores(project, entry, expected):
    project.write("drafts/train.py", TWO_FAULTS)
    project.write("train.py", TWO_FAULTS)
    project.configure(f"[tool.leakguard.per-file-ignores]\n{entry}")
    assert project.codes() == expected


def test_src_names_another_import_root(project):
    project.write("libs/python/features.py", HELPER)
    project.write("train.py", CALLER)
    assert project.codes() == []
    project.configure('src = ["libs/python"]')
    assert project.codes() == ["LG101"]


def test_declared_facts_stand_in_for_absent_data(project):
    project.write("train.py", CLEAN.replace('"rooms"', '"rooms", "street", "listed"'))
    project.configure('[tool.leakguard.data]\ngroups = ["street"]')
    assert project.codes() == ["LG202"]
    project.configure('[tool.leakguard.data]\ntime = ["listed"]')
    assert project.codes() == ["LG201"]


def test_a_declared_opposite_outranks_the_code(project):
    project.write("train.py", CLEAN.replace('.csv")', '.csv").sort_values("date")'))
    assert project.codes() == ["LG201"]
    project.configure('[tool.leakguard.data]\nnot-time = ["date"]')
    assert project.codes() == []


def test_declaring_time_and_groups_leaves_lg507_off(project):
    program = CLEAN.replace('"rooms"', '"street", "listed"').replace(
        "(X, y)", "(X, y, shuffle=False)"
    )
    project.write("train.py", program)
    project.configure('[tool.leakguard.data]\ntime = ["listed"]\ngroups = ["street"]')
    assert project.codes() == []
    assert project.codes("--extend-select", "LG507") == ["LG507"]


def test_a_team_describes_its_own_names(project):
    split = "X_train, X_test, y_train, y_test = cut(X, y)"
    project.write("train.py", f"from acme.ml import cut\n{IMPORTS}{LOAD}{SCALE}\n{split}\n{SCORE}")
    project.write("other.py", "import acme.ml\n" + script("X = acme.ml.whiten(X)"))
    project.configure(
        '[tool.leakguard.describe]\nsplitter = ["acme.ml.cut"]\ntransformer = ["acme.ml.whiten"]'
    )
    assert project.codes() == ["LG101", "LG101"]
    assert project.codes("other.py", "--isolated") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tool.leakguard.data]\nhorizon = 60", "`horizon` must be a length of time, such as"),
        ('[tool.leakguard.data]\nhorizon = "3m"', "`horizon` must be a length of time, such as"),
        ('horizon = "60d"', "`horizon` belongs in [tool.leakguard.data]"),
        ('selct = ["LG1"]', "unknown key `selct`; did you mean `select`?"),
        ('extend_select = ["LG5"]', "did you mean `extend-select`?"),
        ('select = ["LG1O1"]', "did you mean `LG101` (fit-before-split)?"),
        ('ignore = ["group-overlaps"]', "did you mean `group-overlap`?"),
        ('ignore = ["E501"]', "unknown rule `E501`; `leakguard rule` lists"),
        ('select = "LG1"', 'write ["LG1"]'),
        ("exclude = [1]", "`exclude` must be a list of strings"),
        ('exclude = ["!"]', "`!`"),
        ('src = ["scr"]', "`scr`"),
        ("data = true", "`data` must be a table"),
        ('read-data = "no"', "true or false"),
        ('time = ["date"]', "belongs in [tool.leakguard.data]"),
        ('data.group = ["user_id"]', "did you mean `groups`?"),
        ('data.time = ["day"]\ndata.not-time = ["day"]', "`day` is declared under both"),
        ('describe.group-spliter = ["a.b"]', "did you mean `group-splitter`?"),
        ('describe.splitter = ["cut"]', "as it is imported"),
        ('per-file-ignores."a.py" = ["LG9"]', "unknown rule `LG9`"),
        ("select = [", "pyproject.toml: Invalid value"),
    ],
)
def test_bad_configuration_names_the_file_and_the_cause(project, text, cause):
    project.write("train.py", LEAKY)
    project.configure(text)
    done = project.run("check")
    assert (done.status, done.out) == (2, "")
    assert "pyproject.toml" in done.err
    assert cause in done.err


def test_a_mistyped_table_is_not_passed_over(project):
    project.write("train.py", LEAKY)
    project.write("pyproject.toml", '[tool.leakguard-ml]\nignore = ["LG101"]')
    assert "did you mean [tool.leakguard]?" in project.run("check").err


def test_a_mistyped_rule_on_the_command_line(project):
    done = project.run("check", "--select", "LG1011")
    assert done.status == 2
    assert "did you mean `LG101`" in done.err

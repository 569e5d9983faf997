"""Every arm of a branch counts, and swapping the arms of an `if` changes no finding."""

import ast
import json
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from hypothesis import given, seed, settings

import leakguard
from tests.analyzer.arms import FAMILIES, programs, single_step_programs
from tests.analyzer.marked import imports_for, read_cases, write_project

IF = re.compile(r"^\s*(el)?if ", re.M)
CASES = [case for case in read_cases() if IF.search(case.text)]


def swaps(source):
    """Each `if` in turn: its test, and the source with its arms swapped. No `else` is `pass`."""
    tree = ast.parse(source)
    for node in [node for node in ast.walk(tree) if isinstance(node, ast.If)]:
        test, then, otherwise = node.test, node.body, node.orelse
        node.test = ast.UnaryOp(ast.Not(), test)
        node.body, node.orelse = otherwise or [ast.Pass()], then
        yield ast.unparse(test), ast.unparse(tree)
        node.test, node.body, node.orelse = test, then, otherwise


def file_swaps(path):
    text = path.read_text("utf-8")
    if path.suffix == ".py" and IF.search(text):
        path.write_text(ast.unparse(ast.parse(text)), "utf-8")  # laid out as the swaps are
        yield from swaps(text)
    elif path.suffix == ".ipynb":
        notebook = json.loads(text)
        cells = [cell for cell in notebook["cells"] if IF.search("".join(cell["source"]))]
        for cell in cells:
            cell["source"] = ast.unparse(ast.parse("".join(cell["source"])))
        path.write_text(json.dumps(notebook), "utf-8")
        for cell in cells:
            source = cell["source"]
            for test, cell["source"] in swaps(source):
                yield test, json.dumps(notebook)
            cell["source"] = source


def write_swaps(project):
    """Copies the project once for each `if`. Returns each copy's name with the test it negates."""
    changes = [
        (path, *swap)
        for path in sorted(project.rglob("*"))
        if path.is_file()
        for swap in file_swaps(path)
    ]
    copies = {}
    for number, (path, test, text) in enumerate(changes):
        copy = shutil.copytree(project, project.with_name(f"{project.name}_{number}"))
        (copy / path.relative_to(project)).write_text(text, "utf-8")
        copies[copy.name] = test
    return copies


def statement_text(finding):
    """The statement, less what a swap does to the header of an `if`."""
    text = " ".join(line.strip() for line in finding.statement.lines)
    if IF.match(text):
        return re.sub(r"^(el)?if (not )*", "if ", re.sub(r"[()]", "", text))
    return text


def findings_by_project(folder):
    found = defaultdict(Counter)
    for finding in leakguard.check(folder, cache=False):
        project = Path(finding.statement.filename).relative_to(folder).parts[0]
        found[project][finding.code, statement_text(finding)] += 1
    return found


def differences(found, project, copies):
    return [
        f"swapping `if {test}` {verb} {code} at `{statement}`"
        for copy, test in copies.items()
        for verb, changed in (
            ("loses", found[project] - found[copy]),
            ("gains", found[copy] - found[project]),
        )
        for code, statement in changed
    ]


@pytest.fixture(scope="module")
def marked_outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swapped")
    marks = {case.name: write_project(case, folder / case.name) for case in CASES}
    copies = {name: write_swaps(folder / name) for name in marks}
    return marks, copies, findings_by_project(folder)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.topic}/{case.name}")
def test_swapping_arms_in_a_marked_program(case, marked_outcomes):
    marks, copies, found = marked_outcomes
    assert copies[case.name]
    codes = Counter(code for code, _ in found[case.name].elements())
    assert codes == Counter(mark.code for mark in marks[case.name])
    faults = differences(found, case.name, copies[case.name])
    assert not faults, "\n".join(faults)


def generated_programs(family):
    """Drawn ahead so that one check covers them all. The shortest come first, for the report."""
    drawn = set(single_step_programs(family))

    @seed(0)
    @settings(max_examples=60, deadline=None, database=None)
    @given(programs(family))
    def draw(text):
        drawn.add(text)

    draw()
    return sorted(drawn, key=lambda text: (len(text), text))


@pytest.mark.parametrize("family", FAMILIES)
def test_swapping_arms_in_generated_programs(family, tmp_path):
    texts = {f"p{n}": text for n, text in enumerate(generated_programs(FAMILIES[family]))}
    copies = {}
    for name, text in texts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "pyproject.toml").write_text("[tool.leakguard]\n", "utf-8")
        (tmp_path / name / "main.py").write_text(text, "utf-8")
        copies[name] = write_swaps(tmp_path / name)
    found = findings_by_project(tmp_path)

    assert all(code != "LG001" for findings in found.values() for code, _ in findings)
    assert {bool(found[name]) for name in texts} == {True, False}, "needs leaky and sound programs"
    failures = [
        "\n".join([text, *faults])
        for name, text in texts.items()
        if (faults := differences(found, name, copies[name]))
    ]
    assert not failures, f"{len(failures)} of {len(texts)} differ. The shortest:\n{failures[0]}"


def codes_for_arms(folder, count, leaky):
    """A chain of `count` arms that each cut the rows elsewhere. In one, the sides overlap."""
    arms = [
        f"if mode == {n}:\n    a, b = df[:{100 + n}], df[{50 if n == leaky else 100 + n}:]\n"
        for n in range(count)
    ]
    text = 'df, mode = pd.read_csv("rows.csv"), int(input())\n' + "el".join(arms)
    text += 'print(Ridge().fit(a[["x"]], a["y"]).score(b[["x"]], b["y"]))\n'
    (folder / "pyproject.toml").write_text('[tool.leakguard]\nextend-select = ["LG003"]\n', "utf-8")
    (folder / "main.py").write_text(imports_for(text) + text, "utf-8")
    return {finding.code for finding in leakguard.check(folder, cache=False)}


@pytest.mark.parametrize("leaky", [0, 1, 5, 8, 9, None])
def test_each_arm_of_a_chain_counts(leaky, tmp_path):
    assert codes_for_arms(tmp_path, 10, leaky) == (set() if leaky is None else {"LG204"})


def test_arms_past_the_bound_are_a_gap(tmp_path):
    assert codes_for_arms(tmp_path, 40, None) == {"LG003"}


@pytest.mark.parametrize(("count", "codes"), [(20, ["LG101"]), (40, ["LG003"])])
def test_alternatives_past_the_bound_are_a_gap(count, codes, tmp_path):
    steps = "Normalizer(), " * count
    text = f"X, y = load_wine(return_X_y=True)\nstep = [{steps}PCA()][int(input())]\n"
    text += "print(cross_val_score(SVC(), step.fit_transform(X), y))\n"
    (tmp_path / "pyproject.toml").write_text('[tool.leakguard]\nextend-select = ["LG003"]', "utf-8")
    (tmp_path / "main.py").write_text(imports_for(text) + text, "utf-8")
    assert [finding.code for finding in leakguard.check(tmp_path, cache=False)] == codes

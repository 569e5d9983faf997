"""What `--fix` and `--diff` print, and how files are written."""

import io
import json
import os
import stat
import subprocess
import sys

import pytest

from leakguard.frontends.cli import fix as command
from leakguard.frontends.cli import main
from tests.repairs.programs import codes, fix, source

PROGRAM = """
    LOAD
    # Données réduites
    X = StandardScaler().fit_transform(X)

    print("é", cross_val_score(LogisticRegression(), X, y, scoring="f1"))
"""
LEAKY = source(PROGRAM)
MENDED = source("""
    LOAD
    # Données réduites

    print("é", cross_val_score(make_pipeline(StandardScaler(), LogisticRegression()), X, y, scoring="f1"))
""")  # noqa: E501


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "train.py").write_bytes(LEAKY.encode())
    return tmp_path / "train.py"


def test_a_check_says_what_can_be_repaired_and_writes_nothing(script, capsys):
    for _ in ("cold", "from the cache"):
        assert main(["check"]) == 1
        output = capsys.readouterr().out
        assert "= fix: Run the step in a Pipeline" in output
        assert "`--fix` repairs 1 of them" in output
    assert script.read_bytes() == LEAKY.encode()


def test_fix_says_what_it_did_and_that_scores_will_change(script, capsys):
    assert main(["check", "--fix"]) == 0
    assert script.read_bytes() == MENDED.encode()
    output = capsys.readouterr().out
    assert "train.py: LG101: Run the step in a Pipeline" in output
    assert "Scores will change" in output


def test_fix_keeps_json_output_valid(script, capsys):
    assert fix(script, "--output-format", "json") == 0
    output = capsys.readouterr()
    assert json.loads(output.out) == []
    assert "Scores will change" in output.err


def applied(text, edits):
    lines = text.splitlines(keepends=True)
    for row, column, end_row, end_column, content in sorted(edits, reverse=True):
        start, end = (
            len("".join(lines[: r - 1])) + c - 1 for r, c in [(row, column), (end_row, end_column)]
        )
        text = text[:start] + content + text[end:]
    return text


def test_json_and_sarif_carry_the_edits(script, capsys):
    main(["check", "--output-format", "json"])
    (finding,) = json.loads(capsys.readouterr().out)
    edits = [
        (*edit["location"].values(), *edit["end_location"].values(), edit["content"])
        for edit in finding["fix"]["edits"]
    ]
    assert applied(LEAKY, edits) == MENDED
    main(["check", "--output-format", "sarif"])
    (result,) = json.loads(capsys.readouterr().out)["runs"][0]["results"]
    fields = ("startLine", "startColumn", "endLine", "endColumn")
    edits = [
        (*(it["deletedRegion"][field] for field in fields), it["insertedContent"]["text"])
        for it in result["fixes"][0]["artifactChanges"][0]["replacements"]
    ]
    assert applied(LEAKY, edits) == MENDED


SAVINGS = {
    "plain": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "mixed line ends": lambda text: text.replace("pd\n", "pd\r\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_other_byte_stays(script, saving):
    script.write_bytes(SAVINGS[saving](LEAKY))
    assert fix(script) == 0
    assert script.read_bytes() == SAVINGS[saving](MENDED)


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_diff_is_a_patch_and_nothing_is_written(script, capfdbinary, saving):
    script.write_bytes(SAVINGS[saving](LEAKY))
    assert main(["check", "--diff"]) == 1
    assert script.read_bytes() == SAVINGS[saving](LEAKY)
    subprocess.run(["git", "apply"], input=capfdbinary.readouterr().out, check=True)
    assert script.read_bytes() == SAVINGS[saving](MENDED)


def notebook(text, as_lines, **layout):
    """A cell for each paragraph, among cells that must stay as they are."""
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# X = 1\n"]}]
    for code in ["%matplotlib inline\n!ls", *text.strip().split("\n\n")]:
        output = {"output_type": "stream", "text": ['"source": ['], "size": 1.50}
        lines = code.splitlines(keepends=True) if as_lines else code
        cells.append({"cell_type": "code", "outputs": [output], "source": lines})
    return json.dumps({"cells": cells, "nbformat": 4}, **layout).replace("1.5", "1.50").encode()


@pytest.mark.parametrize("as_lines", [True, False])
@pytest.mark.parametrize(
    "layout", [{"indent": 1, "ensure_ascii": False}, {"separators": (",", ":")}, {"indent": "\t"}]
)
def test_in_a_notebook_only_the_source_changes(script, capsys, as_lines, layout):
    path = script.rename(script.with_suffix(".ipynb"))
    path.write_bytes(notebook(LEAKY, as_lines, **layout))
    main(["check", "--diff"])
    assert "--- a/train.ipynb:cell 4\n" in capsys.readouterr().out
    assert fix(path) == 0
    assert path.read_bytes() == notebook(MENDED, as_lines, **layout)


def test_the_mode_and_a_symbolic_link_are_kept(script):
    script.chmod(0o751)
    link = script.with_name("link.py")
    link.symlink_to(script.name)
    fix(link)
    assert link.is_symlink()
    assert (script.read_bytes(), stat.S_IMODE(script.stat().st_mode)) == (MENDED.encode(), 0o751)
    assert sorted(os.listdir()) == ["link.py", "pyproject.toml", "train.py"]


def test_a_read_only_file_is_left_alone(script, capsys):
    script.chmod(0o444)
    assert (fix(script), script.read_bytes()) == (2, LEAKY.encode())
    assert "it is read-only" in capsys.readouterr().err


def test_a_file_that_changed_meanwhile_is_not_written_over(script, capsys, monkeypatch):
    repair = command.repair

    def repair_while_the_author_saves(*arguments):
        outcome = repair(*arguments)
        script.write_bytes(f"{LEAKY}# mine\n".encode())
        return outcome

    monkeypatch.setattr(command, "repair", repair_while_the_author_saves)
    assert (fix(script), script.read_bytes()) == (2, f"{LEAKY}# mine\n".encode())
    assert "it changed while it was being checked" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["pyproject.toml", "train.py"]


def test_standard_input_is_repaired_onto_standard_output(script, capfd, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LEAKY.encode())))
    assert main(["check", "--fix", "--stdin-filename", "train.py"]) == 0
    assert capfd.readouterr().out == MENDED
    assert script.read_bytes() == LEAKY.encode()


def test_suppressed_and_accepted_findings_are_not_repaired(script):
    suppressed = LEAKY.replace("transform(X)", "transform(X)  # leakguard: ignore[LG101]").encode()
    script.write_bytes(suppressed)
    assert (fix(script), script.read_bytes()) == (0, suppressed)
    script.write_bytes(LEAKY.encode())
    main(["check", "--write-baseline"])
    assert fix(script, "--baseline", "leakguard-baseline.json") == 0
    assert script.read_bytes() == LEAKY.encode()


def test_only_the_files_that_were_named_are_written(script):
    other = script.with_name("other.py")
    other.write_bytes(LEAKY.encode())
    fix(script)
    assert (codes(script), other.read_bytes()) == ([], LEAKY.encode())


def test_a_notebook_is_repaired_whatever_the_case_of_its_suffix(script):
    path = script.rename(script.with_suffix(".IPYNB"))
    path.write_bytes(notebook(LEAKY, True))
    assert fix(path) == 0
    assert path.read_bytes() == notebook(MENDED, True)

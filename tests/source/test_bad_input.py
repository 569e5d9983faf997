"""Bad input gets LG001 with its cause, and the other files are still checked."""

import os

import pytest

ML = "import sklearn\n"
BAD = {
    "python2.py": (ML + "if x:\n    print 'done'\n", "Python 2", 3),
    "backticks.py": (ML + "x = `y`\n", "Python 2", 2),
    "syntax.py": (ML + "# a comment\n\n'''text\n'''\nx = = 1\n", "syntax error", 6),
    "newer_then_wrong.py": (ML + "type A = int\n" + "x = 1\n" * 3 + "x = = 1\n", "syntax error", 6),
    "indent.py": (ML + "x = 1\n  y = 2\n", "unexpected indent", 3),
    "tabs.py": (ML + "if x:\n        a = 1\n\tb = 2\n", "tabs and spaces", 4),
    "truncated.py": (ML + "x = f(1,\n 2,", "'(' is never closed", 2),
    "string.py": (ML + "x = '''a\n", "string is never closed", 2),
    "field.py": (ML + "x = f'{a\n", "never closed", 2),
    "conflict.py": ("x = 1\n<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> b\n", "merge conflict", 2),
    "binary.py": (bytes(range(256)), "binary", 1),
    "latin.py": (b"x = 1\n\n\n# caf\xe9\n", "encoding", 1),
    "cookie.py": (b"# coding: nonesuch\n", "nonesuch", 1),
    "codec.py": (b"# coding: hex\n", "encoding", 1),
    "utf16.py": (ML.encode("utf-16"), "UTF-16", 1),
    "brackets.py": (ML + "x = " + "(" * 5_000 + ")" * 5_000, "limit of 200", 2),
    "in_field.py": (ML + "x = f'{" + "(" * 5_000 + ")" * 5_000 + "}'", "limit of 200", 2),
    "fields.py": (ML + "x = " + "f'{" * 5_000 + "1" + "}'" * 5_000, "limit of 200", 2),
    "terms.py": (ML + "x = 1" + " + 1" * 20_000, "limit of 5,000", 2),
    "calls.py": (ML + "x = f" + "()" * 20_000, "limit of 5,000", 2),
    "methods.py": (ML + "x = (a\n" + ".f(1, 2)\n" * 20_000 + ")", "limit of 5,000", 2),
    "signs.py": (ML + "x = " + "-" * 20_000 + "1", "limit of 5,000", 2),
    "lambdas.py": (ML + "x = " + "lambda a, b: " * 20_000 + "1", "limit of 5,000", 2),
    "strings.py": (ML + "x = " + "'a' " * 20_000, "limit of 5,000", 2),
    "items.py": (ML + "x = [" + "1," * 200_001 + "]", "limit of 200,000", 2),
    "arms.py": (ML + "if a: pass\n" + "elif a: pass\n" * 10_000, "limit of 2,000", 2003),
    "blocks.py": (ML + "".join(" " * n + "if a:\n" for n in range(300)), "limit of 99", 102),
    "large.py": ("#" * 5_000_001, "limit of 5 MB", 1),
    "truncated.ipynb": ('{"cells": [{"cell_type": "co', "truncated", 1),
    "conflict.ipynb": ('{"cells": [\n<<<<<<< HEAD\n', "merge conflict", 1),
    "pointer.ipynb": ("version https://git-lfs.github.com/spec/v1\n", "Git LFS", 1),
    "list.ipynb": ("[]", "not a notebook", 1),
    "cells.ipynb": ('{"cells": 3}', "no list of cells", 1),
    "source.ipynb": ('{"cells": [{"cell_type": "code", "source": [1]}]}', "cell 1 is not text", 1),
    "deep.ipynb": ("[" * 100_000, "not valid JSON", 1),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file(folder, name):
    content, cause, row = BAD[name]
    folder.write(name, content if isinstance(content, bytes) else content.encode())
    folder.write("z.py", folder.leak)
    result = folder.analyse()
    assert list(map(folder.brief, result.findings)) == [f"{name}:{row} LG001", "z.py:7 LG101"]
    assert cause in result.findings[0].message
    assert result.failures == []


def test_a_broken_cell_leaves_the_other_cells_checked(folder):
    folder.notebook("a.ipynb", "x = 1\nprint x", folder.leak)
    assert folder.found() == ["a.ipynb[1]:2 LG001", "a.ipynb[2]:7 LG101"]


def test_a_broken_module_is_reported_to_its_importer(folder):
    folder.write("a.py", "import sklearn, constants")
    folder.write("constants.py", "x = (")
    assert folder.found("a.py") == ["constants.py:1 LG001"]


def test_links_that_lead_nowhere_and_pipes(folder):
    folder.write("z.py", folder.leak)
    os.symlink("loop.py", folder.root / "loop.py")
    os.symlink("absent", folder.root / "dangling.py")
    os.symlink(".", folder.root / "again")
    os.mkfifo(folder.root / "pipe.py")
    expected = ["dangling.py:1 LG001", "loop.py:1 LG001", "pipe.py:1 LG001", "z.py:7 LG101"]
    assert folder.found() == expected
    assert folder.found("loop.py") == ["loop.py:1 LG001"]


@pytest.mark.skipif(os.getuid() == 0, reason="root may read everything")
def test_a_file_and_a_folder_without_permission(folder):
    folder.write("a.py", folder.leak).chmod(0)
    closed = folder.write("closed/a.py", folder.leak).parent
    closed.chmod(0)
    findings = folder.analyse().findings
    closed.chmod(0o700)
    assert list(map(folder.brief, findings)) == ["a.py:1 LG001", "closed:1 LG001"]
    assert all("Permission denied" in finding.message for finding in findings)


def test_an_import_cycle(folder):
    folder.write("helper.py", folder.helper + "import train\n")
    folder.write("train.py", folder.caller)
    assert folder.found() == folder.found("helper.py") == ["helper.py:4 LG101"]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n    return f(x) + f(f(x))\nf(1)",
        "def f(x): return g(x)\ndef g(x): return f([x])\nf(1)",
        "while True:\n    x = [x, x]",
        "def f0(x): return x\n"
        + "".join(f"def f{n + 1}(x): return f{n}(x) + f{n}(x + 1)\n" for n in range(60))
        + "f60(1)",
    ],
    ids=["recursion", "mutual recursion", "loop", "call graph"],
)
def test_a_program_without_end_is_checked_or_reported(folder, code):
    folder.write("a.py", folder.leak + code)
    folder.write("z.py", folder.leak)
    *first, last = folder.found()
    assert first and set(first) <= {"a.py:1 LG001", "a.py:7 LG101"}
    assert last == "z.py:7 LG101"


def test_a_code_cell_with_a_misspelt_type_is_not_passed_over(folder):
    folder.notebook("a.ipynb", "x = 1", {"cell_type": "Code", "source": folder.leak})
    [finding] = folder.analyse().findings
    assert (finding.code, "cell 2 is misspelt" in finding.message) == ("LG001", True)

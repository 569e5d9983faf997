"""However a program was saved, it gives the same finding at the same place."""

import json

import pytest


def quoted(finding):
    span = finding.span
    return span.lines[0][span.column - 1 : span.end_column - 1]


@pytest.mark.parametrize(
    "save",
    [
        lambda code: code.encode(),
        lambda code: code.rstrip().encode(),
        lambda code: code.encode("utf-8-sig"),
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: code.replace("\n", "\r").encode(),
        lambda code: code.replace("\n", " \t\n").encode(),
        lambda code: code.replace("as pd", "as pd  # coding: latin-1, café").encode(),
        lambda code: f"{code}# é".replace("import pandas as pd", "# coding: cp1252").encode(
            "cp1252"
        ),
        lambda code: code.replace("\ndf =", "\n\x0cdf =").encode(),
        lambda code: code.replace("as pd", "as pd  # \x0c \x1c \x85 \u2028").encode(),
        lambda code: code.replace("df =", 'f"{ {"#": "("}["#"] }"; df =').encode(),
        lambda code: code.replace("df =", 'type T[A = int] = list[A]; t"{T}"; df =').encode(),
        lambda code: code.replace("df =", "a = 1if pd else(2 if pd else 3); df =").encode(),
    ],
)
def test_a_script(folder, save):
    folder.write("données/模型 1.py", save(folder.leak))
    [finding] = folder.analyse().findings
    assert folder.brief(finding) == "données/模型 1.py:7 LG101"
    assert quoted(finding) == "StandardScaler().fit_transform(X)"


@pytest.mark.parametrize(
    "line",
    [
        "größe = '数据 🙂'; X = {}",
        "if len(X): X = {}  # after a header",
        "if not len(X): pass\nelif len(X := {}): pass",
        "try: X = {}\nfinally: pass",
        "match len(X):\n    case 0: pass\n    case _: X = {}",
        "for _ in range(2):\n \tif len(X):\n         X = {}",
        "X = (  # a comment (\n\n    {}\n)",
        "X = \\\n    {}",
        "%time X = {}",
        "X = %time {}",
        "%timeit -n 1 -r1 X = {}",
    ],
)
def test_columns_count_characters_wherever_the_call_stands(folder, line):
    call = "StandardScaler().fit_transform(X)"
    folder.write("a.py", folder.leak.replace(f"X = {call}", line.format(call)).encode())
    assert [quoted(finding) for finding in folder.analyse().findings] == [call]


def test_a_script_with_cell_markers_and_magics(folder):
    folder.write(
        "a.py", "# %%\n%matplotlib inline\n!pip install it's\n# %% [markdown]\n" + folder.leak
    )
    assert folder.found() == ["a.py:11 LG101"]


@pytest.mark.parametrize(
    "call",
    [
        r"run_cell_magic('time', '', '%env a=1\nfor _ in \'a\':\n\t{}\n')",
        "run_line_magic('timeit', '-n 1 {}')",
        "magic(u'time {}')",
    ],
)
def test_a_magic_that_nbconvert_exported(folder, call):
    line = "X = StandardScaler().fit_transform(X)"
    exported = f"get_ipython().{call.format(line)}\nget_ipython().system('ls')"
    folder.write("a.py", folder.leak.replace(line, exported))
    assert folder.found() == ["a.py:7 LG101"]


def test_a_line_that_starts_with_the_modulo_operator_is_no_magic(folder):
    folder.write("a.py", "a = (7\n%time)\nb = '''\n!ls\n'''\nc = (a\n!= b)\n" + folder.leak)
    assert folder.found() == ["a.py:14 LG101"]


@pytest.mark.parametrize(
    "head",
    [
        "%%time\n",
        "%%capture --no-stderr out\n",
        "\n# timed\n%%timeit -n 1\n",
        "%%some_extension x\n",
        "%python\n",
        "%matplotlib inline\n!echo it's (\n",
        "!pip install a \\\n    b\n",
        "files = !ls\npath = %pwd\n",
        "pip install -U scikit-learn\ncd ..\n",
        "df.head?\n??df\n",
        "for name in 'ab':\n    !rm {name}\n",
        "if X is None:\n    %cd /\n    %pwd\nelse:\n    !ls\n",
        "await go()\n",
    ],
)
def test_magics_neither_hide_nor_shift_code(folder, head):
    lines = folder.leak.splitlines(keepends=True)
    folder.notebook("a.ipynb", lines[:6], {"cell_type": "markdown"}, head + "".join(lines[6:]))
    assert folder.found() == [f"a.ipynb[3]:{head.count(chr(10)) + 1} LG101"]


@pytest.mark.parametrize("magic", ["%%bash", "%%sql", "%sql", "%md", "%%html", "%%writefile a.txt"])
def test_a_cell_of_another_language_is_passed_over(folder, magic):
    folder.notebook("a.ipynb", f"{magic}\nselect it's (\n{folder.leak}", folder.leak)
    assert folder.found() == ["a.ipynb[2]:7 LG101"]


def test_a_script_that_a_cell_writes_is_checked(folder):
    folder.notebook("a.ipynb", f"%%writefile train.py\n{folder.leak}")
    assert folder.found() == ["a.ipynb[1]:8 LG101"]


def test_a_script_that_a_cell_runs_defines_its_names(folder):
    folder.write("helper.py", folder.helper)
    code = folder.caller.replace("from helper import scaled", "%run ../helper.py")
    folder.notebook("notebooks/a.ipynb", code)
    assert folder.found("helper.py") == ["helper.py:4 LG101"]


@pytest.mark.parametrize("magic", ['%run -i "./01 set-up.ipynb"', "%run './01 set-up'"])
def test_a_notebook_that_a_cell_runs_defines_its_names(folder, magic):
    folder.notebook("01 set-up.ipynb", folder.helper)
    folder.notebook("a.ipynb", folder.caller.replace("from helper import scaled", magic))
    assert folder.found("01 set-up.ipynb") == ["01 set-up.ipynb[1]:4 LG101"]


def test_a_wholly_indented_cell(folder):
    folder.notebook("a.ipynb", [f"  {line}\r\n" for line in folder.leak.splitlines()])
    [finding] = folder.analyse().findings
    assert (finding.span.row, quoted(finding)) == (7, "StandardScaler().fit_transform(X)")


def test_a_suffix_in_capitals(folder):
    folder.notebook("A.IPYNB", folder.leak)
    folder.write("B.PY", folder.leak)
    assert folder.found() == ["A.IPYNB[1]:7 LG101", "B.PY:7 LG101"]


def test_nbformat_3(folder):
    cells = [{"cell_type": "heading"}, {"cell_type": "code", "input": [folder.leak]}]
    folder.write("a.ipynb", json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}))
    assert folder.found() == ["a.ipynb[2]:7 LG101"]


@pytest.mark.parametrize(
    ("metadata", "checked"),
    [
        ({"colab": {}, "kernelspec": {"name": "python3"}}, True),
        ({"kaggle": {"language": "python"}, "kernelspec": {"language": "python"}}, True),
        ({"application/vnd.databricks.v1+notebook": {"language": "python"}}, True),
        ({"kernelspec": None, "language_info": {"name": "Python"}}, True),
        (None, True),
        ({"kernelspec": {"name": "ir"}}, False),
        ({"kernelspec": {"language": "julia"}}, False),
        ({"language_info": {"name": "R"}}, False),
    ],
)
def test_only_notebooks_in_python_are_checked(folder, metadata, checked):
    folder.notebook("a.ipynb", folder.leak, metadata=metadata)
    assert folder.found() == (["a.ipynb[1]:7 LG101"] if checked else [])


def test_a_cell_that_vs_code_marks_as_another_language(folder):
    cell = {"cell_type": "code", "source": "dir /s", "metadata": {"vscode": {"languageId": "bat"}}}
    folder.notebook("a.ipynb", cell | {"source": "echo it's"}, folder.leak)
    assert folder.found() == ["a.ipynb[2]:7 LG101"]


def test_large_outputs_are_not_code(folder):
    outputs = [{"text": "A" * 50_000_000}]
    folder.notebook("a.ipynb", {"cell_type": "code", "source": folder.leak, "outputs": outputs})
    assert folder.found() == ["a.ipynb[1]:7 LG101"]


def test_empty_files_are_clean(folder):
    folder.write("a.py", "")
    folder.write("b.ipynb", "")
    folder.notebook("c.ipynb")
    folder.notebook("d.ipynb", "", [], "# sklearn")
    assert folder.found(skip=False) == []
    assert folder.checked() == ["a.py", "d.ipynb"]


@pytest.mark.parametrize(
    "code",
    [
        "df = df" + ".copy()" * 300,
        "df = df" + ".copy()" * 2_000,
        "n = 1" + " + len(df)" * 2_000,
        "if len(df): pass\n" + "".join(f"elif len(df) == {n}: n = {n}\n" for n in range(500)),
        "n = " + "[" * 190 + "]" * 190,
        "n = [" + "-1.5 + 1, " * 10_000 + "]",
        "".join(f"@id\ndef f{n}(): pass\nif df: pass\nelse: pass\n" for n in range(300)),
    ],
    ids=["chain", "longer chain", "sum", "elif", "brackets", "table", "many statements"],
)
def test_long_programs_are_valid(folder, code):
    folder.write("a.py", folder.leak.replace("X, y =", f"{code.rstrip()}\nX, y ="))
    assert folder.found() == [f"a.py:{8 + code.rstrip().count(chr(10))} LG101"]

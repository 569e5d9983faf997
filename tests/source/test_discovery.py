"""Which files are checked, and which module an import names."""

import pytest

from leakguard.config.settings import UsageError


def touch(folder, names):
    for name in names.split():
        folder.write(name, "")


def test_environments_and_checkpoints_are_not_walked(folder):
    touch(folder, "a.py c.txt .venv/x.py node_modules/x.py")
    touch(folder, "mine/pyvenv.cfg mine/x.py forge/conda-meta/history forge/x.py env/x.py ._a.py")
    for name in ("b.ipynb", ".ipynb_checkpoints/b.ipynb"):
        folder.notebook(name, "x = 1")
    assert folder.checked() == ["a.py", "b.ipynb", "env/x.py"]


def test_gitignore_is_read_as_git_reads_it(folder):
    touch(folder, ".git/HEAD top.py a/top.py out/x.py a/out/x.py out.py a/gen_1.py a/gen_keep.py")
    touch(
        folder, "b/gen_2.py b/local.py local.py mine.py data/x.py data/kept/x.py data/kept/gen_3.py"
    )
    folder.write(".gitignore", b"\xef\xbb\xbf/top.py\r\nout/\ngen_*\n!gen_keep.py\n!\n\\\n#\xff\n")
    folder.write("b/.gitignore", "!gen_2.py\nlocal.py\n")
    folder.write("data/.gitignore", "/*\n!/kept/\n")
    folder.write(".git/info/exclude", "/mine.py\n")
    kept = ["a/gen_keep.py", "a/top.py", "b/gen_2.py", "data/kept/x.py", "local.py", "out.py"]
    assert folder.checked() == kept
    assert folder.checked("a") == kept[:2]


def test_a_gitignore_that_lists_what_to_keep(folder):
    touch(folder, "a.py b.ipynb src/c.py src/d.ipynb")
    folder.write(".gitignore", "*\n!*/\n!*.py\n")
    assert folder.checked() == ["a.py", "src/c.py"]


def test_a_nested_project_obeys_its_repository_s_gitignore(folder):
    touch(folder, ".git/HEAD a/pyproject.toml a/gen.py a/x.py b/.git b/gen.py")
    folder.write(".gitignore", "gen.py\n")
    assert folder.checked() == ["a/x.py", "b/gen.py"]


def test_a_path_that_is_named_is_checked_unless_exclusion_is_forced(folder):
    touch(folder, "a.py old/b.py scratch/c.py .venv/d.py")
    folder.write(".gitignore", "scratch/\n")
    folder.write("leakguard.toml", 'exclude = ["old"]')
    named = ["a.py", "old/b.py", ".venv/d.py"]
    assert folder.checked() == ["a.py"]
    assert folder.checked("old", "scratch") == ["old/b.py", "scratch/c.py"]
    assert folder.checked(*named) == sorted(named)
    assert folder.checked(*named, "old", force_exclude=True) == ["a.py"]


def test_a_path_given_twice_is_checked_once(folder):
    folder.write("src/a.py", folder.leak)
    assert folder.found("src", ".", "src/a.py", "src/../src/a.py") == ["src/a.py:7 LG101"]


def test_a_missing_path_is_an_error(folder):
    with pytest.raises(UsageError, match=r"absent\.py does not exist"):
        folder.analyse("absent.py")


@pytest.mark.parametrize(
    ("helper", "caller", "line"),
    [
        ("helper.py", "train.py", "from helper import scaled"),
        ("scripts/helper.py", "scripts/train.py", "from helper import *"),
        ("helper.py", "notebooks/deep/train.py", "from helper import (  # )\n  scaled,\n)"),
        ("src/lib/helper.py", "scripts/train.py", "from lib.helper import scaled"),
        ("src/lib/helper.py", "train.py", "import os, src.lib.helper as h; scaled = h.scaled"),
        ("lib/helper.py", "train.py", "from lib \\\n import helper; scaled = helper.scaled"),
        ("lib/helper/__init__.py", "lib/run/train.py", "from ..helper import scaled"),
        ("lib/helper.py", "lib/train.py", "if True: from . import helper\nscaled = helper.scaled"),
        ("tools/helper.py", "a/train.py", "sys.path.append('../tools')\nfrom helper import *"),
        ("configured/helper.py", "train.py", "from helper import scaled"),
        ("statistics.py", "train.py", "from statistics import scaled"),
    ],
)
def test_imports_are_followed_both_ways(folder, helper, caller, line):
    folder.write("leakguard.toml", 'src = ["configured"]')
    folder.write("configured/other.py", "")
    folder.write(helper, folder.helper)
    folder.write(caller, folder.caller.replace("from helper import scaled", line))
    assert folder.found(helper) == folder.found(caller) == [f"{helper}:4 LG101"]


def test_each_folder_s_script_gets_its_own_sibling(folder):
    for name, helper in (("a", folder.helper), ("b", "def scaled(X):\n    return X / 2")):
        folder.write(f"{name}/helper.py", helper)
        folder.write(f"{name}/train.py", folder.caller)
    assert folder.found() == ["a/helper.py:4 LG101"]
    assert folder.found("b") == []


def test_a_script_named_after_a_library_does_not_hide_it(folder):
    folder.write("sklearn/preprocessing.py", "")
    folder.write("pandas.py", folder.leak)
    assert folder.found() == ["pandas.py:7 LG101"]


def test_a_module_may_import_itself_by_its_full_name(folder):
    main = folder.caller.replace("from helper import scaled", "from lib.a import scaled as s")
    main = "".join(f"    {line}\n" for line in main.replace("scaled(", "s(").splitlines())
    folder.write("lib/a.py", f"{folder.helper}if __name__ == '__main__':\n{main}")
    assert folder.found() == ["lib/a.py:4 LG101"]


def test_two_projects_are_not_linked(folder):
    folder.write("helper.py", folder.helper)
    folder.write("other/pyproject.toml", "")
    folder.write("other/train.py", folder.caller)
    assert folder.found() == []


def test_without_a_project_file_the_working_folder_is_the_project(folder, monkeypatch):
    (folder.root / "pyproject.toml").unlink()
    folder.write("lib/helper.py", folder.helper)
    folder.write("train.py", folder.caller.replace("from helper", "from lib.helper"))
    monkeypatch.chdir(folder.root)
    assert folder.found("lib/helper.py") == ["lib/helper.py:4 LG101"]

"""A libcst whose private API has changed is named as the cause, and nothing passes as clean."""

import subprocess
import sys

import pytest

CHANGES = {
    "the hook is gone": "del libcst.CSTNode.__post_init__",
    "validation moved": "libcst.IfExp.__post_init__ = libcst.IfExp._validate",
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_libcst_that_validates_differently_is_an_error(folder, change):
    folder.write("a.py", folder.leak)
    program = (
        f"import libcst\n{change}\n"
        "from leakguard.frontends.cli import main\n"
        "raise SystemExit(main(['check', '--output-format=concise']))"
    )
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=folder.root, capture_output=True, text=True)
    assert done.returncode == 2
    assert "LG001 this file was not checked: leakguard does not work with libcst" in done.stdout


def test_the_faster_import_keeps_the_methods_of_nodes_and_restores_dataclasses():
    program = """
import dataclasses, libcst
print(dataclasses.dataclass.__module__)
for name, cls in sorted(vars(libcst).items()):
    if dataclasses.is_dataclass(cls):
        methods = (cls.__init__, cls.__eq__, cls.__hash__, cls.__repr__)
        print(name, [getattr(method, "__qualname__", None) for method in methods])
"""
    plain, ours = (
        subprocess.check_output([sys.executable, "-c", first + program], text=True)
        for first in ("", "import leakguard.syntax.lowering")
    )
    assert "IfExp" in plain
    assert ours == plain

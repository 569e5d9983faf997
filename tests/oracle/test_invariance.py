"""How a program is spelled, laid out or stored changes no finding."""

import ast
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings

import leakguard
from tests.oracle.programs import programs


def renamed(script):
    """Each variable gets a misleading name."""
    tree = ast.parse(script.read_text())
    variables = [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.arg)]
    bound = {
        node.arg if isinstance(node, ast.arg) else node.id
        for node in variables
        if isinstance(node, ast.arg) or isinstance(node.ctx, ast.Store)
    }
    misleading = {"Xa": "X_test", "Xb": "X_train", "ya": "y_test", "yb": "y_train", "X": "y"}
    names = {name: misleading.get(name, f"v{n}") for n, name in enumerate(sorted(bound - {"self"}))}
    for node in variables:
        field = "arg" if isinstance(node, ast.arg) else "id"
        setattr(node, field, names.get(getattr(node, field), getattr(node, field)))
    script.write_text(ast.unparse(tree))


def reformatted(script):
    """Tabs, Windows line ends, comments, and a line break after each opening bracket."""
    lines = ast.unparse(ast.parse(script.read_text())).replace("    ", "\t").splitlines()
    text = "".join(f"{line.replace('(', '(  # and' + chr(10))}  # note\n\n" for line in lines)
    script.write_bytes(text.replace("\n", "\r\n").encode())


def extracted(script):
    """Each assignment of a call's result gets a function of its own."""
    tree = ast.parse(script.read_text())
    main = next((it for it in tree.body if getattr(it, "name", "") == "main"), tree)
    statements = [node for top in main.body for node in (top, *getattr(top, "body", ()))]
    assignments = [node for node in statements if isinstance(node, ast.Assign)]
    stored = (node for top in statements for node in ast.walk(top) if isinstance(node, ast.Name))
    variables = {node.id for node in stored if isinstance(node.ctx, ast.Store)}
    functions = []
    for number, assignment in enumerate(assignments):
        read = {node.id for node in ast.walk(assignment.value) if isinstance(node, ast.Name)}
        call = f"part_{number}({', '.join(sorted(read & variables))})"
        functions += ast.parse(f"def {call}:\n    return {ast.unparse(assignment.value)}").body
        assignment.value = ast.parse(call, mode="eval").body
    tree.body[:0] = functions
    script.write_text(ast.unparse(tree))


def as_notebook(script):
    """A cell for each statement, among Markdown and magics."""
    cells = [{"cell_type": "code", "source": ["%matplotlib inline\n", "!ls"]}]
    for statement in ast.parse(script.read_text()).body:
        cells.append({"cell_type": "markdown", "source": "X = scaler.fit_transform(X)"})
        cells.append({"cell_type": "code", "source": ast.unparse(statement).splitlines(True)})
    script.with_suffix(".ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    script.unlink()


def found(folder):
    return sorted((it.code, it.severity) for it in leakguard.check(folder, cache=False))


@pytest.mark.parametrize("rewrite", [renamed, reformatted, extracted, as_notebook])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(program=programs())
def test_a_rewrite_changes_no_finding(rewrite, program):
    with tempfile.TemporaryDirectory() as folder:
        script = program.write(Path(folder))
        before, text = found(folder), script.read_text()
        rewrite(script)
        assert found(folder) == before, text

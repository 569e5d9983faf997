"""No text crashes the readers, and valid Python is lowered with the positions that `ast` gives."""

import ast
import dataclasses
import json
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st

from leakguard.syntax import ir
from leakguard.syntax.document import Unreadable, read_document
from leakguard.syntax.lowering.parsing import parse

fuzz = settings(max_examples=300, derandomize=True, deadline=None, database=None)

WORDS = """if else for in def class lambda match case try except with as import from del yield await
not global return"""
PIECES = [
    *"()[]{}:,.=@*-%!?#\\'\"\n\t\x0c\r ;é\0\ud800",
    *("\n    ", "'''", 'f"', "rb'", "a", "f(a)", "1", "0x", "%%time", "%time ", "%run ", "pip "),
    *(f"{word} " for word in WORDS.split()),
]
soup = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)

KEYS = "cells worksheets cell_type source input metadata kernelspec language name vscode"
documents = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "python", "markdown"]) | soup,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)
cells = st.fixed_dictionaries({"cell_type": st.just("code")}, optional={"source": documents})
notebooks = documents | st.fixed_dictionaries({"cells": st.lists(cells), "metadata": documents})


def filled(templates, **parts):
    return st.builds(
        lambda template, **chosen: template.format(**chosen), st.sampled_from(templates), **parts
    )


expressions = st.recursive(
    st.sampled_from(["x", "größe", "f()", "-1", "'#('", '"""a\n)"""', "b'\\''", "f'{x!r:>{x}}'"]),
    lambda inner: filled(
        [
            "f({a}, k={b})", "({a}).m(*{b}, **x)", "x[{a}:{b}, ...]", "({a} + {b})",
            "(  # it's\n{a}\n,\t{b})", "({a} if {b} else x)", "({a} < {b} < x)", "(not {a})",
            "[{a} for x in {b} if x]", "{{{a}: {b}, **x}}", "(lambda x={a}: {b})", "(x := {a})",
            "{{{a}: x for x in {b}}}", "({a} and {b})",
        ],
        a=inner,
        b=inner,
    ),
    max_leaves=4,
)  # fmt: skip
simple = filled(
    ["x = y = {e}", "x[{e}] += 1", "x.a: int = {e}", "f({e})", "x = 1; assert {e};", "del x[{e}]"],
    e=expressions,
)
HEADERS = [
    ["if {e}:", "elif {e}:", "else:"],
    ["for x in {e}:", "else:"],
    ["while {e}:"],
    ["with {e} as x, {e}:"],
    ["try:", "except E:", "else:", "finally:"],
    ["@f({e})", "async def f(a, /, b={e}, *c, d, **g):"],
    ["class A({e}):"],
    ["match {e}:", "  case [a, *_] | {{1: a}} if {e}:", "  case _:"],
]


@st.composite
def compound(draw, inner):
    lines = []
    for header in draw(st.sampled_from(HEADERS)):
        lines.append(header.format(e=draw(expressions)))
        if header.startswith(("@", "match")):
            continue
        if draw(st.booleans()):
            lines[-1] += f" {draw(simple)}"
        else:
            lines.append(draw(st.sampled_from(["", "# (", "\t# 'x"])))
            lines += [f"    {line}" for line in draw(inner)]
    return lines


suites = st.recursive(simple.map(lambda line: [line]), compound, max_leaves=4)


def nodes(node, statement=None):
    """Each statement with None, and each call with its statement."""
    if isinstance(node, tuple):
        for item in node:
            yield from nodes(item, statement)
    elif dataclasses.is_dataclass(node):
        if isinstance(node, ir.Statement):
            yield (statement := node), None
        elif isinstance(node, ir.CallExpr):
            yield statement, node
        if isinstance(node, ir.FunctionDef):
            node.lowered()
        for field in dataclasses.fields(node):
            if field.name != "origin":
                yield from nodes(getattr(node, field.name), statement)


def assert_survives(path, content):
    try:
        document = read_document(path, content)
    except Unreadable as error:
        assert str(error).startswith("it")
        return
    module, problems = parse(document)
    spans = [span for span, _ in problems] + [module.locate(*node) for node in nodes(module.body)]
    lines = {cell.number: cell.lines for cell in document.cells}
    for span in spans:
        assert list(span.lines) == lines[span.cell][span.row - 1 : span.end_row]
        assert (1, 1) <= (span.row, span.column) <= (span.end_row, span.end_column)


@fuzz
@given(notebooks, st.integers(0, 3))
def test_any_json_is_read_or_refused(notebook, cut):
    content = json.dumps(notebook).encode()
    assert_survives("/a.ipynb", content[:-1] if cut == 3 else content)


@fuzz
@given(st.binary(max_size=30), st.sampled_from(["/a.py", "/a.ipynb"]))
def test_any_bytes_are_read_or_refused(content, path):
    assert_survives(path, content)


@fuzz
@given(soup)
def test_any_text_is_lowered_or_refused(text):
    assert_survives("/a.py", text)
    assert_survives("/a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": text}]}))


@settings(fuzz, max_examples=100)
@given(suites, soup, st.integers(0, 500))
def test_a_damaged_program_is_lowered_or_refused(suite, damage, place):
    code = "\n".join(suite)
    place %= len(code)
    assert_survives("/a.py", code[:place] + damage[:3] + code[place + 1 :])


@settings(fuzz, max_examples=150)
@given(suites)
def test_every_call_is_found_where_python_finds_it(suite):
    code = "\n".join(suite)
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(code)
    lines = [line.encode() for line in code.split("\n")]

    def place(row, offset):
        return row, len(lines[row - 1][:offset].decode()) + 1

    expected = {
        (*place(node.lineno, node.col_offset), *place(node.end_lineno, node.end_col_offset))
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
    }
    module, problems = parse(read_document("/a.py", code))
    assert problems == []
    calls = [(statement, call) for statement, call in nodes(module.body) if call]
    assert {module.locate(*call)[2:6] for call in calls} == expected

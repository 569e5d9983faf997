"""Strings and paths. A path is text, so that every way of building one gives the same thing."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.symbols import LONGEST_TEXT, is_known, new_symbol
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Const, Machine, Value, constant
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python import SPEC

_FIELD = re.compile(r"\{(\w*)[^{}]*\}")
_MOST_PARENTS = 6


def _parent(path: str) -> str:
    if "/" not in path and not is_known(path):
        return new_symbol()
    return (
        os.path.dirname(path)
        if os.path.basename(path) not in ("", ".", "..")
        else os.path.join(path, "..")
    )


@SPEC.attribute(str, "parents")
def _parents(path: str, m: Machine) -> Value:
    parents = [_parent(path)]
    while len(parents) < _MOST_PARENTS:
        parents.append(_parent(parents[-1]))
    return Seq(map(Const, parents))


SPEC.attribute(str, "parent")(lambda path, m: Const(_parent(path)))
SPEC.attribute(str, "name")(lambda path, m: Const(os.path.basename(path)))
SPEC.attribute(str, "stem")(lambda path, m: Const(os.path.splitext(os.path.basename(path))[0]))
SPEC.attribute(str, "suffix")(lambda path, m: Const(os.path.splitext(path)[1]))
SPEC.attribute(str, "value")(lambda text, m: Const(text))  # of an enumeration's member
SPEC.constants.update(
    {
        "os.sep": Const("/"),
        "os.path.sep": Const("/"),
        "os.pardir": Const(".."),
        "os.curdir": Const("."),
    }
)


def _const(text: str) -> Value:
    return Const(text) if len(text) < LONGEST_TEXT else Unknown()


@SPEC.method(str, "format")
def _format(text: str, call: Call) -> Value:
    positional = iter(call.args)

    def fill(field: re.Match[str]) -> str:
        name = field[1]
        found = call.arg(int(name)) if name.isdecimal() else call.kwargs.get(name)
        return (found or (None if name else next(positional, None)) or Value()).text()

    return _const(_FIELD.sub(fill, text))


@SPEC.method(str, "join")
def _join(text: str, call: Call) -> Value:
    parts = call.arg(0)
    if isinstance(parts, Seq) and parts.exact and not any(i.known_table() for i in parts.items):
        return _const(text.join(item.text() for item in parts.items))
    table = parts and (
        parts.known_table() or (parts.table(call.m) if isinstance(parts, Seq) else None)
    )
    return Frame(table) if table and table.grain is None else Unknown()


@SPEC.method(str, "lower upper title strip lstrip rstrip replace removeprefix removesuffix")
def _reshape(text: str, call: Call) -> Value:
    arguments = [constant(value) for value in call.args]
    if call.name == "replace" and len(arguments) == 2:
        arguments[1] = call.args[1].text()
    if all(isinstance(argument, str) for argument in arguments):
        try:
            return _const(getattr(text, call.name)(*arguments))
        except TypeError:
            pass
    return Unknown()


@SPEC.method(str, "startswith endswith")
def _affix(text: str, call: Call) -> Value:
    affix = call.constant(0)
    known = is_known(text) and isinstance(affix, str)
    return Const(getattr(text, call.name)(affix)) if known else Unknown()


@SPEC.method(str, "split")
def _split(text: str, call: Call) -> Value:
    separator = call.constant(0)
    if (
        is_known(text)
        and len(call.args) < 2
        and (separator is None or (isinstance(separator, str) and separator))
    ):
        return Seq(map(Const, text.split(separator)))
    return Unknown()


@SPEC.method(str, "resolve absolute expanduser as_posix decode")
def _same(text: str, call: Call) -> Value:
    return Const(text)


SPEC.function("textwrap inspect", "dedent cleandoc")(lambda call: call.arg(0) or Unknown())


@SPEC.method(str, "joinpath")
def _joinpath(text: str, call: Call) -> Value:
    return _const(os.path.join(text, *(value.text() for value in call.args)))


@SPEC.method(str, "with_name with_suffix")
def _with(text: str, call: Call) -> Value:
    new = (call.arg(0) or Value()).text()
    if call.name == "with_name":
        return _const(os.path.join(os.path.dirname(text), new))
    return _const(os.path.splitext(text)[0] + new)


@SPEC.function("os", "path.join")
@SPEC.function("pathlib", "Path PurePath PosixPath")
@SPEC.function("pyprojroot from_root", "here from_root")
def _path(call: Call) -> Value:
    return _const(os.path.join(".", *(value.text() for value in call.args)).removeprefix("./"))


def _of_path(change: Callable[[str], str]) -> Callable[[Call], Value]:
    return lambda call: _const(change((call.arg(0) or Value()).text()))


SPEC.function("os", "path.dirname")(_of_path(_parent))
SPEC.function("os", "path.basename")(_of_path(os.path.basename))
SPEC.function("os", "path.abspath path.realpath path.normpath path.expanduser")(_of_path(str))
SPEC.function("hydra", "to_absolute_path")(_of_path(str))


@SPEC.function("os", "getcwd")
@SPEC.function("pathlib", "cwd")
@SPEC.function("hydra", "get_original_cwd")
def _working_folder(call: Call) -> Value:
    return Const(".")

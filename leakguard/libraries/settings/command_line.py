"""Command lines: argparse, click, `sys.argv`, and what a DVC stage passes."""

from __future__ import annotations

import os
import re

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.objects import Function
from leakguard.libraries.settings import SPEC
from leakguard.libraries.settings.files import parse_settings, settings_at

_PARAMETER = re.compile(r"\$\{([\w.-]+)\}")


def _option(call: Call, flags: list[Value]) -> tuple[str, Value]:
    """An option's name and value. A default names the likely file, but settles no condition."""
    spellings = [flag.text() for flag in flags] or [""]
    longest = next((flag for flag in spellings if flag.startswith("--")), spellings[0])
    name = call.constant(None, "dest") or longest.lstrip("-").replace("-", "_")
    default = call.given(None, "default")
    if default is None or (isinstance(default, Const) and not isinstance(default.value, str)):
        return str(name), Unknown(name=str(name))
    return str(name), join([default, Unknown()]) if isinstance(default, Const) else default


class Parser(Value):
    def __init__(self, given: list[str]) -> None:
        self.options = Dict()
        self.given = given

    def method(self, call: Call) -> Value:
        if call.name == "add_argument":
            name, value = _option(call, call.args)
            self.options.store[name] = take_argument(self.given, call.args) or value
        return self.options if call.name == "parse_args" else self

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.options, *super().unpack(m, count - 1)]


@SPEC.function("argparse", "ArgumentParser")
def _parser(call: Call) -> Value:
    return Parser(command_line(call.m)[1:])


@SPEC.function("click", "option@ argument@")
def _click_option(call: Call) -> Value:
    if isinstance(command := call.args[0], Function):
        name, value = _option(call, call.args[1:])
        given = command_line(call.m)[1:] if call.name == "option" else []
        command.defaults[name] = take_argument(given, call.args[1:]) or value
    return NONE


@SPEC.function("typer", "Option Argument")
def _typer_option(call: Call) -> Value:
    default = call.arg(0, "default")
    return default if default and isinstance(constant(default), str) else Unknown()


def command_line(m: Machine) -> list[str]:
    """The entry's words in the first DVC stage that runs it."""
    pipeline = parse_settings(m.files.text(m, "dvc.yaml"), "yaml")
    stages = pipeline.get("stages") if isinstance(pipeline, dict) else None
    for stage in stages.values() if isinstance(stages, dict) else ():
        commands = stage.get("cmd") if isinstance(stage, dict) else None
        for command in commands if isinstance(commands, list) else [commands]:
            words = _PARAMETER.sub(lambda name: _parameter(m, name[1]), str(command)).split()
            for place, word in enumerate(words):
                if m.entry.endswith(
                    (os.sep + os.path.normpath(word), f"{os.sep}{word.replace('.', os.sep)}.py")
                ):
                    return [each.strip("'\"") for each in words[place:]]
    return []


def _parameter(m: Machine, dotted: str) -> str:
    value = settings_at(m, "params.yaml", "yaml")
    for key in dotted.split("."):
        value = value.item(m, Const(key))
    return value.text()


def take_argument(words: list[str], flags: list[Value]) -> Value | None:
    """Take an option's or a positional argument's value out of a command line."""
    spellings = [flag.text() for flag in flags]
    for place, word in enumerate(words):
        flag, equals, value = word.partition("=")
        if flag in spellings and flag.startswith("-"):
            if equals:
                return Const(value)
            following = words[place + 1 : place + 2]
            return Const(following[0]) if following and not following[0].startswith("-") else None
        free = not word.startswith("-") and not (place and words[place - 1].startswith("-"))
        if free and spellings and not spellings[0].startswith("-"):
            return Const(words.pop(place))
    return None


class Arguments(Value):
    """`sys.argv`."""

    def item(self, m: Machine, key: Value) -> Value:
        words = command_line(m)
        return Seq(map(Const, words)).item(m, key) if len(words) > 1 else Unknown()


SPEC.constants["sys.argv"] = Arguments()

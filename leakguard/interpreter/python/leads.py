"""Whether a function can lead to an evaluation, by its text and that of whatever it names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.values import Call, Machine, Scope, Value
from leakguard.interpreter.python.imports import Lazy, Library, ProjectModule, load
from leakguard.interpreter.python.objects import Bound, Class, Decorated, Function, Instance
from leakguard.interpreter.triggers import Vocabulary
from leakguard.model.role_events import STEP_KINDS
from leakguard.syntax.disk import Disk, DiskQuery

_MOST_VISITS = 30  # functions that are read for one answer
_IMPORT = re.compile(r"(?m)^ *(?:from (\.*)([\w.]*) import|import ([\w.]+))(\s*\([^)]*|.*)")
# Strings, special names, and the packages in front of a class: to build a model evaluates nothing.
_IDLE = re.compile(
    r"""(?<![\w"'])(?:"[^"\n]*"|'[^'\n]*')|__\w+__|(?<![\w.])[a-z][a-z_.]*\.(?=[A-Z])"""
)


class Lead(IntEnum):
    """What a function can lead to."""

    NOTHING = 0
    UNCLEAR = 1  # nothing in as many functions as were read
    FIT = 2  # a fit, or a written file
    EVALUATION = 3  # a split, a prediction or a score


class _Contents(NamedTuple):
    lead: Lead
    words: frozenset[str]
    names: tuple[tuple[str, ...], ...]  # the dotted names that it spells
    imports: tuple[tuple[str, int, list[str]], ...]  # each module, its dots, and what is taken


@lru_cache(maxsize=20_000)
def _contents(text: str, vocabulary: Vocabulary) -> _Contents:
    imports = _IMPORT.findall(text) if "import " in text else []
    code, fits = vocabulary.fits.subn(
        "(", _IDLE.sub("", _IMPORT.sub("", text) if imports else text)
    )
    lead = Lead.FIT if fits or vocabulary.writes.search(code) else Lead.NOTHING
    words = re.findall(r"\w+", text)
    dotted = dict.fromkeys(re.findall(r"(?<![\w.])[^\W\d][\w.]*", text))
    return _Contents(
        Lead.EVALUATION
        if vocabulary.judges.search(code) or vocabulary.is_triggered(code)
        else lead,
        frozenset(words),
        tuple(tuple(name.split(".")) for name in dotted),
        tuple(
            (
                module or plain,
                len(dots),
                [*dict.fromkeys(words if plain else re.findall(r"\w+", rest))],
            )
            for dots, module, plain, rest in imports
        ),
    )


_Queries = dict[DiskQuery, str]
# By the key of a function, with what the answer rests on. Each check has a `Disk` of its own.
_ANSWERS: WeakKeyDictionary[Disk, dict[str, tuple[Lead, _Queries]]] = WeakKeyDictionary()
_HOLDERS = Function, Class, Instance, Bound, Dict, Seq, Alternatives


class Leads:
    def __init__(self, m: Machine, vocabulary: Vocabulary) -> None:
        self._m = m
        self._vocabulary = vocabulary
        self._known: dict[Value, Lead] = {}
        self._named: dict[Value, list[Value]] = {}

    def of(self, start: Value) -> Lead:
        lead = self._known.get(start)
        if lead is None:
            lead = self._search(start)
            if isinstance(start, Function | Class):  # what anything else holds can change
                self._known[start] = lead
        return lead

    def of_call(self, function: Function, call: Call) -> Lead:
        """The function may also call what it is given, or the methods that it names of that."""
        contents = self._contents(function)
        given: list[Value] = [function]
        for value in call.values():
            if isinstance(value, Instance) and contents:
                given += _members(value, contents.words)
            elif isinstance(value, Function | Bound | Class | Seq | Dict):
                given.append(value)
        return max(map(self.of, given))

    def _search(self, start: Value) -> Lead:
        """A function of another file is searched once for all the programs of a check."""
        project = self._m.project
        answers = _ANSWERS.setdefault(project.disk, {})
        key = start.key if type(start) is Function and not start.scope.parent else None
        if key and key in answers and ("code", self._m.entry) not in answers[key][1]:
            lead, queries = answers[key]
            for query in queries.keys() - project.queries.keys():
                if query[0] == "code":
                    project.module(query[1])
            project.queries |= queries
            return lead
        lead, seen = self._visit(start)
        paths = {it.scope.module.path for it in seen if isinstance(it, Function)}
        if key and self._m.entry not in paths and not any(map(_may_be_registry, seen)):
            answers[key] = lead, _behind(project.queries, paths)
        return lead

    def _visit(self, start: Value) -> tuple[Lead, set[Value]]:
        lead, visits = Lead.NOTHING, 0
        queue, seen = [start], {start}
        for value in queue:  # breadth first, since what is near matters most
            lead = max(lead, self.own(value))
            visits += isinstance(value, Function)
            if lead is Lead.EVALUATION or visits > _MOST_VISITS:
                return max(lead, Lead.UNCLEAR), seen
            for named in self._named_once(value):
                if named not in seen:
                    seen.add(named)
                    queue.append(named)
        return lead, seen

    def _contents(self, function: Function) -> _Contents | None:
        text = function.code
        return None if text is None else _contents(text, self._vocabulary)

    def own(self, value: Value) -> Lead:
        """By its own text alone."""
        if isinstance(value, Function):
            contents = self._contents(value)
            return contents.lead if contents else Lead.FIT
        if not (isinstance(value, Library) and value.name[:1].islower()):
            return Lead.NOTHING
        role = value.role(self._m)
        if role in STEP_KINDS:
            return Lead.FIT
        return (
            Lead.EVALUATION if role or _is_trigger(value.dotted, self._vocabulary) else Lead.NOTHING
        )

    def _named_once(self, value: Value) -> Iterable[Value]:
        if not isinstance(value, Function):
            return self._named_by(value)
        if value not in self._named:
            self._named[value] = [it for it in self._named_by(value) if self._may_lead(it)]
        return self._named[value]

    def _may_lead(self, value: Value) -> bool:
        return isinstance(value, _HOLDERS) or self.own(value) > Lead.NOTHING

    def _named_by(self, value: Value) -> Iterable[Value]:
        if isinstance(value, Decorated):
            return value.inner, value.wrapper
        if isinstance(value, Function) and (contents := self._contents(value)):
            named = [self._look_up(value.scope, name) for name in contents.names]
            inherited = _members_of(value.owner, contents.words) if value.owner else ()
            named += self._imported_inside(value, contents)
            return [*filter(None, named), *inherited, *value.defaults.values()]
        if isinstance(value, Class):
            return [it for cls in value.ancestry for it in cls.members.values()]
        if isinstance(value, Instance):
            return [value.cls, *value.attributes.values()]
        if isinstance(value, Bound):
            return [value.function, *value.args]
        if isinstance(value, Dict):
            return [it for it in value.store.values() if isinstance(it, Value)]
        if isinstance(value, Alternatives):
            return value.options
        return value.items if isinstance(value, Seq) else ()

    def _imported_inside(self, function: Function, contents: _Contents) -> Iterator[Value]:
        m = self._m
        for dotted, level, names in contents.imports:
            path = m.project.find_module(dotted, level, function.scope.module.path)
            module = load(m, dotted, path) if path else Library(dotted)
            yield from (module.attribute(m, name) for name in names)

    def _look_up(self, start: Scope, name: tuple[str, ...]) -> Value | None:
        scope: Scope | None = start
        while scope and name[0] not in scope.names:
            scope = scope.parent
        if scope is None:
            well_known = self._m.libraries.well_known(name[0])
            return Library(".".join([well_known, *name[1:]])) if well_known else None
        value: Value | None = scope.names[name[0]]
        if type(value) is Lazy:
            value = value.resolve()
        for attribute in name[1:]:
            if isinstance(value, ProjectModule | Library) and attribute:
                value = value.attribute(self._m, attribute)
        return value


@lru_cache(maxsize=4096)
def _is_trigger(dotted: str, vocabulary: Vocabulary) -> bool:
    """Where a package's very name is a trigger, most of its functions still evaluate nothing."""
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    trigger = vocabulary.is_triggered
    if trigger(package):
        return name in vocabulary.training_functions or (name != package and trigger(f".{name}("))
    return trigger(f"{dotted}(")


def _members_of(cls: Class, words: frozenset[str]) -> Iterator[Value]:
    for ancestor in cls.ancestry:
        yield from (member for name, member in ancestor.members.items() if name in words)


def _members(instance: Instance, words: frozenset[str]) -> Iterator[Value]:
    yield from _members_of(instance.cls, words | {"__call__"})
    yield from (own for name, own in instance.attributes.items() if name in words)


def _may_be_registry(value: Value) -> bool:
    """What it holds may depend on the program that imports it."""
    if not isinstance(value, Dict | Seq):
        return False
    items = value.items if isinstance(value, Seq) else value.store.values()
    return not items or any(isinstance(item, Function | Class) for item in items)


def _behind(queries: _Queries, paths: set[str]) -> _Queries:
    """The code at `paths`, and whatever decides where an import leads."""
    return {
        query: answer
        for query, answer in queries.items()
        if query[0] == "module"
        or (query[0] == "code" and (query[1] in paths or query[1].endswith("__init__.py")))
    }

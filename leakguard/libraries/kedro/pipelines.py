"""Kedro: nodes are run in the order that their data sets dictate, and the catalog names files."""

from __future__ import annotations

import os
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Dict, Seq, from_python
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.kedro import SPEC
from leakguard.libraries.pandas.storage import read_options
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import read_table
from leakguard.libraries.settings.files import parse_settings

_WHOLE: str | int = ""  # the key of an output that is all that the function returns


class Node(NamedTuple):
    call: Call
    function: Value
    inputs: dict[str | int, str]  # each argument's name or place, and its data set
    outputs: dict[str | int, str]


_PENDING = Field[tuple[Node, ...]](())  # they are run when the entry ends


class Nodes(Value):
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes

    def operator(self, m: Machine, operator: str, other: Value | None, swapped: bool) -> Value:
        return Nodes(self.nodes + other.nodes) if isinstance(other, Nodes) else self

    def method(self, call: Call) -> Value:
        return self


def _names(value: Value | None) -> dict[str | int, str]:
    if isinstance(value, Dict):
        return {str(key): name.text() for key, name in value.store.items()}
    items = value.items if isinstance(value, Seq) else [value] if value else []
    return {place: name.text() for place, name in enumerate(items)}


@SPEC.function("kedro", "node Node")
def _node(call: Call) -> Value:
    given = call.given(2, "outputs")
    outputs = {_WHOLE: given.text()} if isinstance(given, Const) else _names(given)
    node = Node(call, call.arg(0, "func") or NONE, _names(call.given(1, "inputs")), outputs)
    _schedule(call.m, [node])
    return Nodes([node])


@SPEC.function("kedro", "pipeline Pipeline")
def _pipeline(call: Call) -> Value:
    given = call.arg(0, "pipe", "nodes") or NONE
    parts = given.items if isinstance(given, Seq) else [given]
    nodes = [node for part in parts if isinstance(part, Nodes) for node in part.nodes]
    namespace = call.constant(None, "namespace")
    shared: dict[str, str] = {}
    for kind in ("inputs", "outputs", "parameters"):
        for key, name in _names(call.given(None, kind)).items():
            inner = key if isinstance(key, str) else name
            if kind == "parameters":
                inner, name = (f"params:{each.removeprefix('params:')}" for each in (inner, name))
            shared[inner] = name
    if not shared and not isinstance(namespace, str):
        return Nodes(nodes)

    def outside(name: str) -> str:
        if name in shared or not isinstance(namespace, str) or name == "parameters":
            return shared.get(name, name)
        prefix = "params:" if name.startswith("params:") else ""
        return f"{prefix}{namespace}.{name.removeprefix(prefix)}"

    others = [node for node in _PENDING.of(call.m) if not any(node is own for own in nodes)]
    _PENDING.put(call.m, call.m, tuple(others))
    nodes = [
        node._replace(
            inputs={key: outside(name) for key, name in node.inputs.items()},
            outputs={key: outside(name) for key, name in node.outputs.items()},
        )
        for node in nodes
    ]
    _schedule(call.m, nodes)
    return Nodes(nodes)


def _schedule(m: Machine, nodes: list[Node]) -> None:
    _PENDING.put(m, m, (*_PENDING.of(m), *nodes))
    m.deferred.append(lambda: _run_pending(m))


def _run_pending(m: Machine) -> None:
    if nodes := _PENDING.of(m):
        _PENDING.put(m, m, ())
        _run(m, list(nodes))


def _configuration(m: Machine, kind: str) -> dict[str, object]:
    """The merged catalog or parameters of the nearest `conf` folder above the entry."""
    paths = [
        path
        for pattern in (f"{kind}*.y*ml", f"{kind}*/**/*.y*ml")
        for path in m.project.glob(f"**/conf/base/{pattern}")
        if m.entry.startswith(path.rpartition(f"{os.sep}conf{os.sep}base")[0] + os.sep)
    ]
    merged: dict[str, object] = {}
    for path in paths:
        content = parse_settings(m.project.read_text(path), "yaml")
        merged.update(content if isinstance(content, dict) else {})
    return merged


def _run(m: Machine, nodes: list[Node]) -> None:
    catalog, parameters = _configuration(m, "catalog"), from_python(_configuration(m, "parameters"))

    def entry(name: str) -> dict[str, object]:
        found = catalog.get(name)
        return found if isinstance(found, dict) else {}

    def path(name: str) -> str:
        file = entry(name).get("filepath")
        return file if isinstance(file, str) else f"kedro data set {name.partition('@')[0]}"

    def load(name: str) -> Value:
        if name == "parameters" or name.startswith("params:"):
            value = parameters
            for key in name.partition(":")[2].split(".") if ":" in name else ():
                value = value.item(m, Const(key))
            return value
        if written := m.files.read(m, path(name)):
            return snapshot(written)
        kind, options = str(entry(name).get("type")).lower(), entry(name).get("load_args")
        if not any(word in kind for word in ("csv", "parquet", "excel")):
            return Unknown(name=name)
        known = options if isinstance(options, dict) else {}
        return Frame(
            read_table(
                m,
                path(name),
                "csv" if "csv" in kind else "parquet" if "parquet" in kind else None,
                read_options(known),
            )
        )

    made: set[str] = set()  # a second pipeline may make a data set again, for its own nodes
    while nodes:
        awaited = {name for node in nodes for name in node.outputs.values()} - made
        node = next((n for n in nodes if awaited.isdisjoint(n.inputs.values())), nodes[0])
        nodes = [other for other in nodes if other is not node]
        call = node.call.forwarded(
            "node", *(load(n) for key, n in node.inputs.items() if isinstance(key, int))
        )
        call.kwargs = {key: load(name) for key, name in node.inputs.items() if isinstance(key, str)}
        made.update(node.outputs.values())
        result = node.function.invoke(call)
        for key, name in node.outputs.items():
            m.files.write(m, path(name), result if key == _WHOLE else result.item(m, Const(key)))

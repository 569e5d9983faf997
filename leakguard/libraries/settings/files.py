"""Where programs keep paths and column names: settings files and the environment."""

from __future__ import annotations

import os
from functools import lru_cache

from leakguard.interpreter.domain.containers import from_python
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.python.objects import Function
from leakguard.libraries.python.storage import read_table
from leakguard.libraries.settings import SPEC


class OpenFile(Value):
    """An open file, or the text read from it; as text it is its path."""

    def __init__(self, path: str) -> None:
        self.symbol = path

    def method(self, call: Call) -> Value:
        if call.name == "read":
            return self.content(call.m)
        return self if call.name in ("readlines", "splitlines") else Unknown()

    def content(self, m: Machine) -> Value:
        """A query is read at once, since programs fill it in before they send it."""
        found = m.files.located_text(m, self.symbol) if self.symbol.endswith(".sql") else None
        if found is None:
            return self
        path, text = found[0], found[1].replace("\r\n", "\n").replace("\0", "")
        m.files.sql[path] = text
        return Const(text)

    def table(self, m: Machine) -> Table | None:
        return read_table(m, self.symbol)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        written = m.files.read(m, self.symbol)
        table = written and written.row_table()
        return ([m.frame(table.one_row())], False) if table else super().elements(m)


@SPEC.function("builtins io gzip codecs", "open")
def _open(call: Call) -> Value:
    return OpenFile((call.arg(0, "file") or Value()).text())


@SPEC.method(str, "open read_text read_bytes")
def _open_path(path: str, call: Call) -> Value:
    return OpenFile(path).content(call.m) if call.name == "read_text" else OpenFile(path)


@lru_cache(maxsize=32)  # `dvc.yaml` is asked for at each option of a script
def parse_settings(text: str | None, format: str) -> object:
    """None if there is no text, or if it is not what its format says."""
    if text is None:
        return None
    try:
        if format == "json":
            import json

            return json.loads(text)
        if format == "toml":
            import tomllib

            return tomllib.loads(text)
        import yaml

        try:
            return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:
            return None
    except (ValueError, RecursionError):
        return None


def settings_at(m: Machine, path: str, format: str) -> Value:
    if written := m.files.recall(m, path):
        return written
    content = parse_settings(m.files.text(m, path), format)
    return Unknown() if content is None else from_python(content)


@SPEC.function("yaml ruamel", "safe_load load full_load unsafe_load")
@SPEC.function("omegaconf", "load")
def _yaml(call: Call) -> Value:
    return settings_at(call.m, (call.arg(0, "stream") or Value()).text(), "yaml")


@SPEC.function("json", "load loads")
def _json(call: Call) -> Value:
    return settings_at(call.m, (call.arg(0) or Value()).text(), "json")


@SPEC.function("tomllib tomli toml", "load loads")
def _toml(call: Call) -> Value:
    return settings_at(call.m, (call.arg(0) or Value()).text(), "toml")


@SPEC.function("dvc", "params_show")
def _dvc_parameters(call: Call) -> Value:
    return settings_at(call.m, "params.yaml", "yaml")


@SPEC.function("hydra", "main@")
def _hydra(call: Call) -> Value:
    main, name = call.args[0], call.constant(None, "config_name")
    folder = call.constant(None, "config_path") or "."
    if (
        isinstance(main, Function)
        and main.node.parameters
        and isinstance(name, str)
        and isinstance(folder, str)
    ):
        file = name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
        path = os.path.join(os.path.dirname(main.scope.module.path), folder, file)
        main.defaults[main.node.parameters[0].name] = settings_at(call.m, path, "yaml")
    return NONE


@SPEC.function("os", "getenv environ.get")
def _environment(call: Call) -> Value:
    default = call.given(1, "default")
    return join([default, Unknown()]) if default else Const(f"\0${(call.arg(0) or NONE).text()}\0")

"""Read and validate `[tool.leakguard]` or `leakguard.toml`."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Collection
from typing import Any

from leakguard.config.selection import parse_selectors, unknown
from leakguard.config.settings import Declared, RuleSelection, Settings, UsageError
from leakguard.model.codes import DEFAULT

_KEYS = (
    "select",
    "extend-select",
    "ignore",
    "exclude",
    "extend-exclude",
    "per-file-ignores",
    "src",
    "baseline",
    "read-data",
    "data",
    "describe",
)
_MISNOMERS = ("leakguard", "leakguard-ml")
_OPPOSITES = {
    "time": "not-time",
    "groups": "not-groups",
    "imbalanced": "balanced",
    "after-outcome": "before-outcome",
}
_DATA_KEYS = (*_OPPOSITES, *_OPPOSITES.values(), "horizon")


def read_settings(path: str, base: str) -> Settings | None:
    """Its paths start from `base`. None for a pyproject.toml that has no table of ours."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = tomllib.loads(file.read())
        tools = _table(document, "tool")
        for name in tools:
            if name != "leakguard" and name.lower().replace("_", "-") in _MISNOMERS:
                raise UsageError(f"unknown table [tool.{name}]; did you mean [tool.leakguard]?")
        if "leakguard" in tools:
            if os.path.basename(path) != "pyproject.toml":
                _reject_unknown(document, ["tool"], "key beside [tool.leakguard]")
            return _settings(_table(tools, "leakguard"), path, base)
        return (
            None if os.path.basename(path) == "pyproject.toml" else _settings(document, path, base)
        )
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (UsageError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from error


def _settings(table: dict[str, Any], path: str, base: str) -> Settings:
    if misplaced := table.keys() & _DATA_KEYS:
        raise UsageError(f"`{min(misplaced)}` belongs in [tool.leakguard.data]")
    _reject_unknown(table, _KEYS, "key")
    data = _declared(_table(table, "data"))
    selection = RuleSelection(
        _selectors(table, "select") if "select" in table else None,
        _selectors(table, "extend-select"),
        _selectors(table, "ignore"),
    )
    ignores = _table(table, "per-file-ignores")
    read_data = table.get("read-data", True)
    if not isinstance(read_data, bool):
        raise UsageError("`read-data` must be true or false")
    baseline = table.get("baseline")
    if not isinstance(baseline, str | None):
        raise UsageError("`baseline` must be a file's name")
    return Settings(
        codes=selection.apply(DEFAULT),
        ignored=selection.ignore,
        base=base,
        src=tuple(folder for root in _strings(table, "src") for folder in _folders(base, root)),
        exclude=_strings(table, "exclude") + _strings(table, "extend-exclude"),
        per_file_ignores=tuple(
            (pattern, RuleSelection(_selectors(ignores, pattern)).apply(frozenset()))
            for pattern in ignores
        ),
        use_data=read_data,
        data=data,
        described=_described(_table(table, "describe")),
        baseline=os.path.normpath(os.path.join(base, baseline)) if baseline else None,
        path=path,
        horizon=_days(_table(table, "data").get("horizon")),
    )


def _folders(base: str, pattern: str) -> list[str]:
    names = [pattern]
    if "*" in pattern:
        from glob import glob

        names = sorted(glob(pattern, root_dir=base))
    paths = (os.path.normpath(os.path.join(base, name)) for name in names)
    if folders := list(filter(os.path.isdir, paths)):
        return folders
    raise UsageError(f"`src` names `{pattern}`, but there is no such folder")


def _declared(table: dict[str, Any]) -> Declared:
    _reject_unknown(table, _DATA_KEYS, "key in `data`")
    for fact, opposite in _OPPOSITES.items():
        if both := set(_strings(table, fact)) & set(_strings(table, opposite)):
            raise UsageError(f"`{min(both)}` is declared under both `{fact}` and `{opposite}`")
    lists = [key for key in table if key != "horizon"]
    return Declared(**{key.replace("-", "_"): frozenset(_strings(table, key)) for key in lists})


def _days(duration: object) -> float | None:
    if duration is None:
        return None
    from leakguard.config.durations import DAYS_IN, split_duration

    parts = split_duration(duration) if isinstance(duration, str) else None
    if parts and parts[0].replace(".", "", 1).isdecimal() and float(parts[0]):
        return float(parts[0]) * DAYS_IN[parts[1]]
    raise UsageError(
        f'`horizon` must be a length of time, such as "60d", "12h" or "3 months", not {duration!r}'
    )


def _described(table: dict[str, Any]) -> dict[str, str]:
    if not table:
        return {}
    from leakguard.model.roles import Role

    _reject_unknown(table, [role.value for role in Role], "role in `describe`")
    described: dict[str, str] = {}
    for role in table:
        for name in _strings(table, role):
            if "." not in name or not all(part.isidentifier() for part in name.split(".")):
                raise UsageError(
                    f"`{name}` under `{role}` must be the name as it is imported, "
                    "such as `acme.splits.by_customer`"
                )
            if described.setdefault(name, role) != role:
                raise UsageError(f"`{name}` is described as both `{described[name]}` and `{role}`")
    return described


def _reject_unknown(table: dict[str, Any], known: Collection[str], what: str) -> None:
    for key in table:
        if key not in known:
            raise unknown(what, key, known)


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise UsageError(f"`{key}` must be a table")
    return value


def _strings(table: dict[str, Any], key: str) -> tuple[str, ...]:
    value = table.get(key, [])
    if isinstance(value, str):
        raise UsageError(f'`{key}` must be a list: write ["{value}"]')
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise UsageError(f"`{key}` must be a list of strings")
    return tuple(value)


def _selectors(table: dict[str, Any], key: str) -> tuple[str, ...]:
    return parse_selectors(_strings(table, key))

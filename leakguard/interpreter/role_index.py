"""The role of each public name in some specs. The runtime checker asks this too."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from leakguard.interpreter.spec import DuplicateError, LibrarySpec
from leakguard.model.roles import Role

remembered = lru_cache(maxsize=4096)  # a program asks about the same few names at every call


class RoleIndex:
    def __init__(self, specs: Sequence[LibrarySpec]) -> None:
        self._renamed = {old: new for spec in specs for old, new in spec.renamed.items()}
        self.role = remembered(self._role)
        entries = [
            (f"{module}.{name}", role)
            for spec in specs
            for module, roles in spec.roles.items()
            for role, names in roles.items()
            for name in names.split()
        ]
        self.public_names = dict(entries)
        self._roles: dict[str, Role] = {}
        for dotted, role in entries:
            if self._roles.setdefault(self.short_name(dotted), role) is not role:
                raise DuplicateError(dotted)

    def short_name(self, dotted: str) -> str:
        """Package and last name: libraries export one thing from many modules, and move it."""
        package = dotted.partition(".")[0]
        return f"{self._renamed.get(package, package)}.{dotted.rpartition('.')[2]}"

    def _role(self, dotted: str) -> Role | None:
        return self._roles.get(self.short_name(dotted))

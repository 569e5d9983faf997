"""What leakguard knows about libraries.

`tables` says what role each public name plays; `behaviour` says how the functions and methods that
have no such role move rows and columns.
"""

from __future__ import annotations

from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.model.roles import Role

_PACKAGE_ALIASES = {"tensorflow": "keras", "tf_keras": "keras", "cuml": "sklearn"}


@cache
def public_names() -> dict[str, Role]:
    """Every described name, under the module that exports it."""
    from leakguard.libraries.tables import TABLES

    return {
        f"{module}.{name}": role
        for table in TABLES
        for module, roles in table.items()
        for role, names in roles.items()
        for name in names.split()
    }


def short_key(dotted: str) -> str:
    """Package and last name: libraries export one thing from many modules, and move it."""
    package = dotted.partition(".")[0]
    return f"{_PACKAGE_ALIASES.get(package, package)}.{dotted.rpartition('.')[2]}"


@cache
def _roles() -> dict[str, Role]:
    return {short_key(dotted): role for dotted, role in public_names().items()}


def role_of(dotted: str) -> Role | None:
    return _roles().get(short_key(dotted))

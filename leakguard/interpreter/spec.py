"""How a library is described. Every cold check loads all specs, so this module imports little."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, Literal, TypeVar

    from leakguard.interpreter.domain.values import (
        AttributeHandler,
        Call,
        FunctionHandler,
        MethodHandler,
        Receiver,
        Value,
    )
    from leakguard.model.behaviours import Behaviour
    from leakguard.model.roles import Role

    # "writes" is for files other than CSV, and "stores" for a database's tables.
    Verb = Literal["fits", "trains", "judges", "reads", "writes", "writes_csv", "stores"]
    Handler = TypeVar("Handler")
    RoleHandler = Callable[[Any, Role, Call], Value]


class DuplicateError(Exception):
    """Two handlers or roles claim one name."""


class LibrarySpec:
    """All that leakguard knows about one library. Lists of names are separated by spaces.

    The constructor takes the plain facts. The other modules of the library's folder add handlers
    through the decorators, and are imported only when a program is interpreted.
    """

    def __init__(
        self,
        name: str,
        *,
        packages: str = "",
        renamed: Mapping[str, str] | None = None,
        extends: str = "",
        loaded_for: str = "",
        distinctive: str = "",
        roles: Mapping[str, Mapping[Role, str]] | None = None,
        variants: Mapping[str, tuple[Role, Mapping[str, tuple[object, ...]]]] | None = None,
        signatures: Mapping[str, str] | None = None,
        class_suffixes: Mapping[str, Role] | None = None,
        triggers: tuple[str | tuple[str, ...], ...] = (),
        well_known: Mapping[str, str] | None = None,
        too_common: str = "",
        exhaustive: str = "",
        fitting_methods: str = "",
        estimator_bases: str = "",
        verbs: Mapping[Verb, str] | None = None,
        silent: str = "",
        sample_readers: str = "",
        runtime_hooks: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.name = name
        # The packages whose frames and estimators have this library's methods.
        self.packages = [name, *packages.split()]
        # Packages that export the same names as another.
        self.renamed = renamed or {}
        # The libraries whose methods its objects have too.
        self.extends = extends.split()
        # If given, its handlers are imported only once a program uses a name below these modules.
        # An object of unknown origin then has none of its methods but the `distinctive` ones.
        self.loaded_for = tuple(f"{module}." for module in loaded_for.split())
        self.distinctive = distinctive.split()
        self.load_handlers: Callable[[], None] = lambda: None
        # By module, then by role, the public names.
        self.roles = roles or {}
        # By class name, the role that it has instead if each of these parameters has one of these
        # values. None stands for the default.
        self.variants = variants or {}
        # By dotted name, the first parameters of a function, class or method, in order. A handler
        # finds them by name however they were passed. `DataFrame` stands for columns too.
        self.signatures = signatures or {}
        # The role of an unknown class whose name ends in this way.
        self.class_suffixes = class_suffixes or {}
        # Regular expressions that make a file worth parsing; of a tuple, all must match.
        self.triggers = triggers
        # What a name means if it is never imported or defined, and names that say too little.
        self.well_known = well_known or {}
        self.too_common = too_common.split()
        # Packages of which every function that trains or scores is known.
        self.exhaustive = exhaustive.split()
        # The methods by which an estimator learns, and how the names of its base classes end.
        self.fitting_methods = fitting_methods.split()
        self.estimator_bases = estimator_bases.split()
        # The last names of the calls that a search of a text looks for, before anything is parsed.
        self.verbs = verbs or {}
        # Packages that draw, print or log, and hand no rows back.
        self.silent = silent.split()
        # Functions that load one sample from a file, in any package.
        self.sample_readers = sample_readers.split()
        # By module, then by action, the functions without a role that the runtime checker watches.
        self.runtime_hooks = runtime_hooks or {}

        self.behaviours: list[tuple[Behaviour, str]] = []
        self.constants: dict[str, Value] = {}
        self.functions: dict[str, FunctionHandler] = {}
        self.role_functions: dict[Role, RoleHandler] = {}
        self.methods: dict[tuple[type, str], MethodHandler[Any]] = {}
        self.attributes: dict[tuple[type, str], AttributeHandler[Any]] = {}

    def function(self, packages: str, names: str) -> Callable[[FunctionHandler], FunctionHandler]:
        """A name with a dot is matched in full, any other in whatever module of the package.

        `name@` is the function as a decorator, `name[]` the object being indexed, and `name()`
        the class as the base of one of the project's. `*` is any other class below the module.
        In the package `except`, a handler says if an exception can come from the values it gets.
        """
        keys = [f"{package}.{name}" for package in packages.split() for name in names.split()]
        return _registering(self.functions, keys)

    def behaves(self, behaviour: Behaviour, names: str) -> None:
        """What a repair may rely on in the functions, methods and classes of these last names."""
        self.behaviours.append((behaviour, names))

    def role_function(self, *roles: Role) -> Callable[[RoleHandler], RoleHandler]:
        """What calling a class or a function of these roles does, whatever its library."""
        return _registering(self.role_functions, list(roles))

    def method(
        self, receiver: type[Receiver], names: str
    ) -> Callable[[MethodHandler[Receiver]], MethodHandler[Receiver]]:
        """`name=` is an assignment to that attribute."""
        return _registering(self.methods, [(receiver, name) for name in names.split()])

    def attribute(
        self, receiver: type[Receiver], names: str
    ) -> Callable[[AttributeHandler[Receiver]], AttributeHandler[Receiver]]:
        return _registering(self.attributes, [(receiver, name) for name in names.split()])

    def share(self, other: LibrarySpec, receiver: type, names: str) -> None:
        """Take over methods and attributes that have the same name and meaning in `other`."""
        for key in ((receiver, name) for name in names.split()):
            if key in other.attributes:
                _registering(self.attributes, [key])(other.attributes[key])
            else:
                _registering(self.methods, [key])(other.methods[key])


def _registering(table: dict[Any, Handler], keys: list[Any]) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for key in keys:
            if key in table:
                raise DuplicateError(key)
            table[key] = handler
        return handler

    return register

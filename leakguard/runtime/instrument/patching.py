"""Divert functions in place, and learn of modules and classes that arrive later.

A function is diverted by swapping its `__code__`. The function object stays the same, so names
imported earlier, bound methods and descriptors such as `available_if` all see the change.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import cache, partial, update_wrapper
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

Detour = Callable[..., Any]  # takes the original function, its arguments and its keywords
_PLACEHOLDER = "<detour>"


class Patches:
    """Changes that `undo` takes back."""

    def __init__(self) -> None:
        self._codes: WeakKeyDictionary[FunctionType, CodeType] = WeakKeyDictionary()
        self._known: WeakSet[type] = WeakSet()
        self._cleanup = ExitStack()

    def divert(self, function: object, detour: Detour) -> None:
        if not isinstance(function, FunctionType) or function in self._codes:
            return
        code = function.__code__
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            return
        original = _copy(function)
        template = _trampoline(code.co_freevars, bool(code.co_flags & inspect.CO_GENERATOR))
        target = _Target(detour, original)
        self._codes[function] = code
        vars(function).setdefault("__wrapped__", original)  # keeps `inspect.signature` right
        function.__code__ = template.replace(
            co_consts=tuple(target if c == _PLACEHOLDER else c for c in template.co_consts),
            co_name=code.co_name,
            co_qualname=code.co_qualname,
        )

    def on_subclass(self, base: type, notify: Callable[[type], None]) -> None:
        """Tell of each subclass of `base`, now and as more are defined."""
        own = vars(base).get("__init_subclass__")

        def __init_subclass__(cls: type, /, **options: Any) -> None:
            inherited = super(base, cls).__init_subclass__  # type: ignore[arg-type]
            (own.__get__(None, cls) if own else inherited)(**options)
            notify(cls)

        setattr(base, "__init_subclass__", classmethod(__init_subclass__))  # noqa: B010
        restore = partial(setattr, base, "__init_subclass__", own)
        self._cleanup.callback(restore if own else partial(delattr, base, "__init_subclass__"))
        waiting = [base]
        while waiting:
            if (cls := waiting.pop()) not in self._known:
                self._known.add(cls)
                notify(cls)
                waiting += type.__subclasses__(cls)

    def on_import(self, names: Collection[str], notify: Callable[[ModuleType], None]) -> None:
        """Tell of each of these modules, now or once it has been imported."""
        finder = _ImportWatcher(names, notify)
        sys.meta_path.insert(0, finder)
        self._cleanup.callback(finder.retire)
        for name in names:
            if module := sys.modules.get(name):
                notify(module)

    def undo(self) -> None:
        self._cleanup.close()
        for function, code in list(self._codes.items()):
            function.__code__ = code
            if getattr(vars(function).get("__wrapped__"), "__code__", None) is code:
                del vars(function)["__wrapped__"]
        self._codes.clear()
        self._known.clear()


class _Target:
    """The constant that a trampoline calls."""

    def __init__(self, detour: Detour, original: FunctionType) -> None:
        self._detour = detour
        self._original = original

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._detour(self._original, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # cloudpickle sends a class of `__main__` to workers with its code, and none watches there.
        return partial, (self._original,)


def _copy(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    update_wrapper(copy, function)
    copy.__dict__ = dict(vars(function))
    return copy


@cache
def _trampoline(free: tuple[str, ...], generator: bool) -> CodeType:
    """Code that calls the placeholder. It must be of the kind, and have the cells, it replaces."""
    cells = ", ".join(f"cell{number}" for number in range(len(free)))
    source = f"""
def outer({cells}):
    def trampoline(*args, **kwargs):
        __tracebackhide__ = True
        if False: ({cells})
        target = {_PLACEHOLDER!r}
        return ({"yield from" if generator else ""} target(*args, **kwargs))
"""
    code = compile(source, "<leakguard>", "exec")
    for _ in ("outer", "trampoline"):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code


class _ImportWatcher:
    def __init__(self, names: Collection[str], notify: Callable[[ModuleType], None]) -> None:
        self._names = names
        self._notify = notify

    def retire(self) -> None:
        self._names = ()
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names:
            return None
        specs = (f.find_spec(name, path, target) for f in sys.meta_path if f is not self)
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if getattr(loader, "name", None) == name:  # a loader made for this module alone

            def exec_module(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                if self._names:
                    self._notify(module)

            loader.exec_module = exec_module
        return spec

"""The entry points that IPython calls, and the `%leakguard` magic."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from IPython.core.error import UsageError as MagicUsageError

from leakguard.config.settings import UsageError
from leakguard.frontends.ipython.watcher import ShellWatcher

_watchers: WeakKeyDictionary[Any, ShellWatcher] = WeakKeyDictionary()


def load_ipython_extension(shell: Any) -> None:
    unload_ipython_extension(shell)
    try:
        _watchers[shell] = watcher = ShellWatcher(shell)
    except UsageError as error:
        raise MagicUsageError(f"leakguard is not watching: {error}") from None

    def leakguard(line: str) -> None:
        """Check this session for data leakage.

        %leakguard            the findings that stand, and how much was followed
        %leakguard measure    the same, with what each finding does to a score
        %leakguard off        stop watching, and remove every hook
        """
        match line.partition("#")[0].split():
            case []:
                watcher.show_audit(measure=False)
            case ["measure"]:
                watcher.show_audit(measure=True)
            case ["off"]:
                shell.extension_manager.unload_extension("leakguard")
                print("leakguard is off. `%load_ext leakguard` starts it again.")
            case _:
                raise MagicUsageError(f"%leakguard takes `measure`, `off` or nothing, not {line!r}")

    shell.register_magic_function(leakguard, "line", "leakguard")


def unload_ipython_extension(shell: Any) -> None:
    if watcher := _watchers.pop(shell, None):
        shell.magics_manager.magics["line"].pop("leakguard", None)
        vars(shell.magics_manager.user_magics).pop("leakguard", None)
        watcher.close()

"""Finds the configuration that holds for a folder."""

from __future__ import annotations

import os

from leakguard.config.patterns import from_command_line
from leakguard.config.settings import RuleSelection, Settings, UsageError

CONFIG_NAMES = ("leakguard.toml", ".leakguard.toml", "pyproject.toml")  # the first one wins


class Configuration:
    """Finds the nearest configuration file, and lays the command line over it."""

    def __init__(
        self,
        selection: RuleSelection | None = None,
        *,
        file: str | None = None,
        isolated: bool = False,
        use_data: bool = True,
        exclude: tuple[str, ...] = (),
    ) -> None:
        self._selection = selection or RuleSelection()
        self._use_data = use_data
        self._exclude = tuple(map(from_command_line, exclude))
        self._by_folder: dict[str, Settings] = {}
        self._default = self._overlaid(Settings(base=os.getcwd()))
        self._search = not isolated and file is None
        if file is not None:
            from leakguard.config.file import read_settings

            settings = read_settings(os.path.abspath(file), os.getcwd())
            if settings is None:
                raise UsageError(f"{file} has no [tool.leakguard] table")
            self._default = self._overlaid(settings)

    def settings_for(self, folder: str) -> Settings:
        """The settings for the files in an absolute folder. Raises `UsageError`."""
        if not self._search:
            return self._default
        if folder not in self._by_folder:
            parent = os.path.dirname(folder)
            if (settings := _settings_in(folder)) is not None:
                self._by_folder[folder] = self._overlaid(settings)
            elif parent == folder:
                self._by_folder[folder] = self._default
            else:
                self._by_folder[folder] = self.settings_for(parent)
        return self._by_folder[folder]

    def _overlaid(self, settings: Settings) -> Settings:
        return settings._replace(
            codes=self._selection.apply(settings.codes),
            ignored=settings.ignored + self._selection.ignore,
            use_data=settings.use_data and self._use_data,
            exclude=settings.exclude + self._exclude,
        )


def _settings_in(folder: str) -> Settings | None:
    for name in CONFIG_NAMES:
        path = os.path.join(folder, name)
        if os.path.isfile(path) and (name != "pyproject.toml" or _mentions_leakguard(path)):
            from leakguard.config.file import read_settings

            if (settings := read_settings(path, folder)) is not None:
                return settings
    return None


def _mentions_leakguard(path: str) -> bool:
    """Spares a project that does not configure us the TOML parser, and its complaints."""
    try:
        with open(path, "rb") as file:
            return b"leakguard" in file.read().lower()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error

"""What a check is asked to do."""

from collections.abc import Mapping
from typing import NamedTuple

from leakguard.config.patterns import matches
from leakguard.model.codes import DEFAULT, NAMES


class UsageError(Exception):
    """Bad usage or configuration. The message is for the user; the command exits with 2."""


class Declared(NamedTuple):
    """The columns of `[tool.leakguard.data]`."""

    time: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    imbalanced: frozenset[str] = frozenset()
    not_time: frozenset[str] = frozenset()
    not_groups: frozenset[str] = frozenset()
    balanced: frozenset[str] = frozenset()
    after_outcome: frozenset[str] = frozenset()
    before_outcome: frozenset[str] = frozenset()


class RuleSelection(NamedTuple):
    """One layer of rule selection. Each entry is `ALL`, a code or the start of one."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def apply(self, codes: frozenset[str]) -> frozenset[str]:
        """The longest prefix decides each rule, and `ignore` wins a tie, as in ruff.

        A file that was not checked must not pass as clean, so LG001 goes only when it is named.
        """
        selected = (*(self.select or ()), *self.extend_select)
        steps = [(prefix.removeprefix("ALL"), False) for prefix in selected]
        steps += [(prefix.removeprefix("ALL"), True) for prefix in self.ignore]
        result = set(codes) if self.select is None else set()
        for prefix, ignored in sorted(steps, key=lambda step: (len(step[0]), step[1])):
            matching = {code for code in NAMES if code.startswith(prefix)}
            result = result - matching if ignored else result | matching
        if "LG001" in codes and not any(
            prefix in ("LG0", "LG00", "LG001") for prefix in self.ignore
        ):
            result.add("LG001")
        return frozenset(result)


class Settings(NamedTuple):
    """The configuration that holds for one folder, with the command line applied."""

    codes: frozenset[str] = DEFAULT
    base: str = ""  # the folder that the patterns are relative to
    src: tuple[str, ...] = ()  # absolute import roots, beside those found from the layout
    exclude: tuple[str, ...] = ()  # in the syntax of .gitignore
    per_file_ignores: tuple[tuple[str, frozenset[str]], ...] = ()
    use_data: bool = True
    data: Declared = Declared()
    described: Mapping[str, str] = {}  # a dotted name to the value of its `Role`
    baseline: str | None = None  # absolute
    path: str | None = None  # the file that it was read from
    horizon: float | None = None  # the days that it takes to decide a label
    ignored: tuple[str, ...] = ()  # the entries of `ignore`, which may name rules that are off

    def fingerprint(self) -> str:
        """Text that is equal, in any process, whenever the analysis would be."""
        declared = [sorted(columns) for columns in self.data], self.horizon
        described = sorted(self.described.items())
        exclude = self.exclude and (self.base, *self.exclude)
        return repr((sorted(self.codes), self.src, exclude, self.use_data, declared, described))

    def excludes(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether `exclude` covers this absolute path, or a folder above it."""
        return bool(self.exclude) and self._matches(self.exclude, path, is_folder)

    def codes_for(self, path: str) -> frozenset[str]:
        """The rules that are reported in this file."""
        codes = self.codes
        for pattern, ignored in self.per_file_ignores:
            negated = pattern.startswith("!")
            if self._matches((pattern.removeprefix("!"),), path, False) != negated:
                codes -= ignored
        return codes

    def _matches(self, patterns: tuple[str, ...], path: str, is_folder: bool) -> bool:
        try:
            return matches(patterns, self.base, path, is_folder)
        except ValueError as error:
            raise UsageError(f"{self.path}: {error}" if self.path else str(error)) from error

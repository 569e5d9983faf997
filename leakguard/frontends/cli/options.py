"""The options that `check` and `run` share."""

from __future__ import annotations

import argparse

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection, parse_selectors
from leakguard.config.settings import UsageError
from leakguard.report import FORMATS


def add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("rules and configuration")
    for flag, purpose in (
        ("--select", "use only these: codes, prefixes, names or ALL, with commas between"),
        ("--extend-select", "use these as well; LG5 is the advice"),
        ("--ignore", "leave these out"),
    ):
        group.add_argument(flag, action="append", metavar="RULES", help=purpose)
    source = group.add_mutually_exclusive_group()
    source.add_argument("--config", metavar="FILE", help="use this file, not the nearest one")
    source.add_argument("--isolated", action="store_true", help="use no configuration file")


def add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--output-format",
        choices=FORMATS,
        default="full",
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: full)",
    )
    group.add_argument("-o", "--output-file", metavar="FILE", help="write the findings here")
    group.add_argument("--statistics", action="store_true", help="count the findings by rule")
    group.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        metavar="WHEN",
        help="auto, always or never; auto obeys NO_COLOR and FORCE_COLOR",
    )
    group.add_argument("-q", "--quiet", action="store_true", help="print only the findings")
    group.add_argument(
        "--fail-on",
        choices=("warning", "error", "high"),
        default="warning",
        metavar="LEVEL",
        help="what exits with 1: warning (any finding; the default), error, or high (by impact)",
    )
    group.add_argument("-e", "--exit-zero", action="store_true", help="exit with 0 on findings")


def configuration(
    args: argparse.Namespace, *, use_data: bool = True, exclude: tuple[str, ...] = ()
) -> Configuration:
    if args.select is not None and not parse_selectors(args.select):  # as from an unset variable
        raise UsageError("--select names no rule, so nothing would be checked")
    selection = parse_selection(args.select, args.extend_select or (), args.ignore or ())
    return Configuration(
        selection, file=args.config, isolated=args.isolated, use_data=use_data, exclude=exclude
    )

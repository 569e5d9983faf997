"""The options that several commands share."""

from __future__ import annotations

import argparse

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection, parse_selectors
from leakguard.config.settings import UsageError
from leakguard.report import FORMATS


def add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files and folders (default: .); - is stdin"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="say what was not looked at")
    files = parser.add_argument_group("files")
    files.add_argument(
        "--exclude",
        "--extend-exclude",
        action="append",
        default=[],
        metavar="PATTERNS",
        help="skip these too: patterns as in .gitignore, with commas between",
    )
    files.add_argument(
        "--force-exclude", action="store_true", help="skip excluded files even if they are named"
    )
    files.add_argument("--stdin-filename", metavar="FILE", help="check standard input as this file")
    files.add_argument("--no-data", action="store_true", help="open no data file")
    files.add_argument("-n", "--no-cache", action="store_true", help="read and write no cache")


def add_baseline(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    baseline = parser.add_argument_group("baseline")
    which = baseline.add_mutually_exclusive_group()
    which.add_argument("--baseline", metavar="FILE", help="report only what this file lacks")
    which.add_argument("--no-baseline", action="store_true", help="leave the configured one aside")
    return baseline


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


def add_destination(
    parser: argparse.ArgumentParser, formats: tuple[str, ...]
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--output-format",
        choices=formats,
        default=formats[0],
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: {formats[0]})",
    )
    group.add_argument("-o", "--output-file", metavar="FILE", help="write the report here")
    group.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        metavar="WHEN",
        help="auto, always or never; auto obeys NO_COLOR and FORCE_COLOR",
    )
    group.add_argument("-q", "--quiet", action="store_true", help="print only the report")
    return group


def add_output(parser: argparse.ArgumentParser, *more_formats: str) -> None:
    group = add_destination(parser, (*FORMATS, *more_formats))
    group.add_argument("--statistics", action="store_true", help="count the findings by rule")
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

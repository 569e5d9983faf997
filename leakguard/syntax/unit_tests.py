"""How unit tests are written. They check that code runs, and are no evaluation of a model."""

from __future__ import annotations

import os
import re

FRAMEWORKS = ("pytest", "unittest")
EXPECTING_ERRORS = ("raises", "assertRaises", "assertRaisesRegex", "assert_raises")

_IMPORTS_FRAMEWORK = rf"\n(?:import|from) (?:{'|'.join(FRAMEWORKS)})\b"
_ASSERTS_IN_A_BLOCK = r"\n(?:[ \t]|def ).*assert"


def is_named_as_test(path: str) -> bool:
    """Whether a test runner would collect the file, or it lies among such files."""
    folder, name = os.path.split(path)
    return name.endswith(".py") and (
        name.startswith(("test_", "conftest."))
        or name.endswith(("_test.py", "_tests.py"))
        or "tests" in (name.removesuffix(".py"), os.path.basename(folder))
    )


def holds_only_tests(code: str) -> bool:
    """Whether a file with a test's name is one, rather than a script that tests a model."""
    code = "\n" + code
    if "\n<<<<<<< " in code:  # merge markers could hide anything
        return False
    tests = re.findall(r"\ndef (test\w*)", code)
    asserts = "def test" in code and re.search(_ASSERTS_IN_A_BLOCK, code)
    if not (asserts or re.search(_IMPORTS_FRAMEWORK, code)):
        return False
    if "__main__" in code and not any(f"{name}.main(" in code for name in FRAMEWORKS):
        return False
    return set(tests).isdisjoint(re.findall(r"(test(?<![\w.]test)(?<!def test)\w*)\(", code))

"""The package's shape. `lint-imports` checks the direction of imports between its layers."""

import ast
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAX_MODULES = 16
FILES = sorted(path.relative_to(ROOT) for path in (ROOT / "leakguard").rglob("*.py"))


@pytest.fixture(scope="module")
def modules():
    """Each module's syntax nodes, by its dotted name."""
    return {
        ".".join(path.with_suffix("").parts).removesuffix(".__init__"): list(
            ast.walk(ast.parse((ROOT / path).read_bytes()))
        )
        for path in FILES
    }


def imports_of(nodes, modules):
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports must be absolute"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_no_folder_is_crowded():
    counted = (path for path in FILES if not path.match("rules/lg[0-9]*.py"))
    sizes = Counter(str(path.parent) for path in counted if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > MAX_MODULES} == {}


def test_there_is_no_import_cycle(modules):
    graph = {name: set(imports_of(nodes, modules)) for name, nodes in modules.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])), pytrace=False)


def test_no_class_name_is_defined_twice(modules):
    homes = defaultdict(list)
    for name, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}

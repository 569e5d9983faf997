"""`.ci/run` tests the lowest versions that pyproject.toml allows."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]


def versions(requirements, operator):
    return {
        requirement.name: Version(specifier.version)
        for requirement in map(Requirement, requirements)
        for specifier in requirement.specifier
        if specifier.operator == operator
    }


def test_every_floor_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["sklearn"], *extras["parquet"]]
    floors = versions(declared, ">=")
    assert len(floors) == len(declared), "each dependency needs a floor"
    floors["pytest"] = versions(extras["test"], ">=")["pytest"]
    lines = (ROOT / ".ci/floors.txt").read_text("utf-8").splitlines()
    pins = versions([line for line in lines if line and not line.startswith("#")], "==")
    assert {name: pins.get(name) for name in floors} == floors

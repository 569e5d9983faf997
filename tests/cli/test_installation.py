"""Real builds and installs, kept off the network by borrowing this environment's libraries."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest

from tests.cli.programs import CALLER, CLEAN, HELPER, LEAKY, NOTEBOOK, REPOSITORY
from tests.cli.test_named_files import READERS, reader

# A folder on PYTHONPATH has its .pth files ignored, so an editable install stays out of sight.
LIBRARIES = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
OFFLINE = {
    **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
    "PIP_IGNORE_INSTALLED": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    },
}


def run(*command, cwd, **variables):
    environment = OFFLINE | variables
    return subprocess.run(
        command,
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def succeed(*command, cwd, **variables):
    done = run(*command, cwd=cwd, **variables)
    assert done.returncode == 0, done.stdout
    return done.stdout.strip()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The work tree as a repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("clone")
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    for package in build["targets"]["wheel"]["packages"]:
        shutil.copytree(REPOSITORY / package, folder / package)
    for name in ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    for step in (["init"], ["add", "."], ["commit", "-m", "release"], ["tag", "v0"]):
        succeed("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_checks_code_outside_the_checkout(clone, tmp_path, origin):
    requirement = f"git+{clone.as_uri()}"
    if origin == "wheel":
        succeed(
            sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=clone
        )
        [requirement] = tmp_path.glob("leakguard_ml-*-py3-none-any.whl")
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--target", site]
    succeed(*pip, requirement, cwd=tmp_path)
    work = tmp_path / "work"
    work.mkdir()
    (work / "train.py").write_text(LEAKY)
    path = os.pathsep.join([str(site), *LIBRARIES])
    done = run(sys.executable, "-S", "-m", "leakguard", "check", cwd=work, PYTHONPATH=path)
    assert done.returncode == 1
    assert "error[LG101]" in done.stdout
    page = [sys.executable, "-S", "-m", "leakguard", "explain", "--output-format", "html"]
    assert "<svg" in succeed(*page, cwd=work, PYTHONPATH=path)
    assert list((site / "bin").glob("leakguard*"))


def test_the_hook_stops_the_commit_that_causes_a_leak(clone, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    variables = {
        "PRE_COMMIT_HOME": str(tmp_path / "home"),
        "PYTHONPATH": os.pathsep.join(LIBRARIES),
    }

    def commit(files, *flags):
        for name, text in files.items():
            (work / name).write_text(text)
        succeed("git", "add", *files, cwd=work)
        done = run("git", "commit", "-m", "change", *flags, cwd=work, **variables)
        succeed("git", "reset", "--hard", cwd=work)
        return done

    succeed("git", "init", cwd=work)
    succeed(sys.executable, "-m", "pre_commit", "install", cwd=work, **variables)
    start = {
        ".pre-commit-config.yaml": (
            f"repos:\n- repo: {clone.as_uri()}\n  rev: v0\n  hooks:\n  - id: leakguard\n"
        ),
        "leakguard.toml": 'exclude = ["draft.py"]\n',
        "features.py": "def prepare(X):\n    return X\n",
        "train.py": CALLER,
        "old.py": LEAKY,
        "fit.py": reader(READERS["config.yaml"][0]),
        "config.yaml": "features: [fee]\n",
    }
    assert commit(start, "--no-verify").returncode == 0

    def assert_stopped(files, place):
        done = commit(files)
        assert done.returncode == 1
        assert f"--> {place}" in done.stdout
        assert "old.py" not in done.stdout

    assert_stopped({"features.py": HELPER}, "features.py:5:12")
    harmless = commit({"features.py": HELPER, "train.py": CLEAN, "draft.py": LEAKY})
    assert harmless.returncode == 0, harmless.stdout
    assert_stopped({"train.py": CALLER}, "features.py:5:12")
    assert_stopped({"prices.ipynb": NOTEBOOK}, "prices.ipynb:cell 3:3:5")
    assert_stopped({"config.yaml": "features: [fee, spend]\n"}, "fit.py:")
    unread = commit({"package.json": "{,", "report.sql": "select 1", "ci.yml": "on: push"})
    assert unread.returncode == 0, unread.stdout
    reconfigured = commit({"leakguard.toml": "exclude = []\n"})
    assert (reconfigured.returncode, "--> old.py" in reconfigured.stdout) == (1, True)

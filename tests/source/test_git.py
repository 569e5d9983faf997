"""A folder's files are those that git lists."""

import os
import random
import shutil
import subprocess

import pytest

FOLDERS = ["exp", "out", "a b", "x.py"]
NAMES = ["best.py", "gen_1.py", "b.py", "[b].py", "#c.py", "!d.py"]
PARTS = [*FOLDERS, *NAMES, "*", "**", "*.py", "gen_?.py", "[a-c].py", "[!b]*", r"\[b].py", "e*"]


@pytest.fixture(autouse=True)
def no_personal_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test", *arguments]
    done = subprocess.run(command, cwd=folder.root, capture_output=True, text=True, check=True)
    return done.stdout


def pattern(draw):
    body = "/".join(draw.choices(PARTS, k=draw.choice([1, 1, 2, 2, 3])))
    return draw.choice(["", "", "/", "!", "!", "!/"]) + body + draw.choice(["", "", "", "/", " "])


@pytest.mark.parametrize("seed", range(40))
def test_random_trees_and_patterns_agree_with_git(folder, seed):
    draw = random.Random(seed)
    git(folder, "init")
    places = [draw.choices(FOLDERS, k=draw.randrange(4)) for _ in range(30)]
    files = ["/".join([*place, draw.choice(NAMES)]) for place in places]
    for name in files:
        folder.write(name, "")
    lists = ["/".join([*place[:2], ".gitignore"]) for place in places[:3]]
    for name in [".gitignore", ".git/info/exclude", *lists]:
        folder.write(name, "\n".join(pattern(draw) for _ in range(draw.randrange(6))).encode())
    git(folder, "--literal-pathspecs", "add", "--force", *draw.sample(files, 3))
    listed = git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    assert folder.checked() == sorted(name for name in listed.split("\0") if name.endswith(".py"))


def test_a_file_is_taken_back_from_a_folder_whose_contents_are_ignored(folder):
    folder.write(".gitignore", "exp/**\n!exp/best.py\n")
    folder.write("exp/best.py", folder.leak)
    folder.write("exp/draft.py", folder.leak)
    assert folder.found() == ["exp/best.py:7 LG101"]


def test_the_cache_notices_that_a_file_is_tracked_now(folder):
    git(folder, "init")
    folder.write(".gitignore", "models/\n")
    folder.write("models/train.py", "")
    folder.write("models/draft.py", "")
    git(folder, "add", ".")
    assert folder.checked(cache=True) == []
    git(folder, "add", "--force", "models/train.py")
    assert folder.checked(cache=True) == ["models/train.py"]


def test_a_worktree_has_its_own_index_and_shares_the_excluded(folder):
    git(folder, "init")
    folder.write(".git/info/exclude", "gen_*\n")
    folder.write("gen_1.py", "")
    git(folder, "add", "--force", "gen_1.py")
    git(folder, "commit", "-m", "start")
    git(folder, "worktree", "add", "tree")
    folder.write("tree/gen_2.py", "")
    assert folder.checked("tree") == ["tree/gen_1.py"]


def test_a_repository_s_file_monitor_is_not_run(folder):
    git(folder, "init")
    folder.write(".gitignore", "a.py\n")
    folder.write("a.py", "")
    git(folder, "add", "--force", "a.py")
    git(folder, "config", "core.fsmonitor", "echo >ran")
    assert folder.checked() == ["a.py"]
    assert not (folder.root / "ran").exists()


def test_without_git_the_patterns_decide_and_a_warning_says_so(folder, monkeypatch):
    git(folder, "init")
    folder.write(".gitignore", "a.py\n")
    folder.write("a.py", "")
    git(folder, "add", "--force", "a.py")
    monkeypatch.setattr(shutil, "which", lambda _: None)
    result = folder.analyse()
    assert result.files == []
    assert "git is not installed" in result.warnings[0]

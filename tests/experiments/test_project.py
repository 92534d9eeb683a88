import hashlib
import json
import subprocess
import sys
import time

import arm
import numpy as np
import pytest

import trueup
from trueup import TrueupError
from trueup.experiments.project import Project, find_project

ADDER = """
import os, sys
from pathlib import Path
from trueup.experiments.iteration import Iteration, Provenance
from trueup.experiments.project import Project

project, own = Project(Path.cwd()), Path(f"{os.getpid()}.bin")
project.start()
print(flush=True)
for _ in range(int(sys.argv[1])):
    own.write_bytes(os.urandom(200_000))
    files, when = project.objects.put_all(own, "file"), Provenance(time="", packages={})
    entry = Iteration(step="edit", summary="", robot=files, hashes={}, provenance=when)
    project.add(entry, "same words")
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def adder(count):
    return subprocess.Popen([sys.executable, "-c", ADDER, str(count)], stdout=subprocess.PIPE)


def check_by_hand(root):
    """The numbers of the iterations, each checked without trueup."""
    folders = sorted(root.glob("experiments/[0-9]*"))
    for folder in folders:
        for digest in json.loads((folder / "iteration.json").read_text())["robot"].values():
            stored = root / "experiments" / "objects" / digest[:2] / digest[2:]
            assert hashlib.sha256(stored.read_bytes()).hexdigest() == digest
    return sorted(int(folder.name.split("-")[0]) for folder in folders)


def test_writers_at_once_get_numbers_of_their_own(tmp_path):
    assert [process.wait() for process in [adder(25) for _ in range(3)]] == [0, 0, 0]
    assert check_by_hand(tmp_path) == list(range(1, 76))


def test_a_kill_at_any_moment_leaves_every_iteration_whole(tmp_path):
    for process, wait in zip(
        [adder(10**6) for _ in range(4)], np.random.default_rng(0).uniform(0, 0.1, 4), strict=True
    ):
        process.stdout.readline()
        time.sleep(0.05 + wait)
        process.kill()
        process.wait()
    numbers = check_by_hand(tmp_path)
    assert numbers == list(range(1, len(numbers) + 1)) != []
    assert trueup.history().passed


def test_nothing_is_stored_twice_and_a_comment_is_no_change(tmp_path):
    arm.write(tmp_path / "a")
    arm.write(tmp_path / "b", limits={"slew": 3})
    trueup.history(add="a")
    (tmp_path / "a/robot.toml").write_text("# A note.\n" + (tmp_path / "a/robot.toml").read_text())
    assert "already" in trueup.history(add="a").warnings[0]
    _, second = trueup.history(add="b", name="Slew limit!").iterations
    assert (second.name, [*second.changes]) == ("002-slew-limit", ["runtime"])
    assert len([*tmp_path.glob("experiments/objects/*/*")]) == 4


def test_the_record_survives_git_and_notes_its_state(tmp_path):
    def git(*words):
        settings = [
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.org",
            "-c",
            "core.autocrlf=true",
        ]
        return subprocess.run(["git", *settings, *words], check=True, capture_output=True).stdout

    arm.write(tmp_path / "a")
    git("init")
    (tmp_path / "thesis.txt").write_text("")
    git("add", "a", "thesis.txt")
    git("commit", "-m", "first")
    clean = trueup.history(add="a").iterations[0].provenance
    assert (clean.git["commit"], clean.git["dirty"]) == (
        git("rev-parse", "HEAD").decode()[:40],
        False,
    )
    assert clean.packages["numpy"] == np.__version__
    arm.write(tmp_path / "a", limits={"slew": 3})
    (tmp_path / "thesis.txt").write_text("unpublished")
    git("checkout", "-b", "unpublished")
    dirty = trueup.history(add="a").iterations[1].provenance.git
    stored = b"".join(x.read_bytes() for x in tmp_path.glob("experiments/**/*") if x.is_file())
    assert dirty["dirty"] and b"slew = 3" in stored and b"unpublished" not in stored
    git("add", "experiments")
    git("commit", "-m", "record")
    git("clone", ".", "clone")
    assert trueup.history("clone", restore=2, out="back").passed
    assert trueup.load_robot("back").config.limits.slew == 3


def test_damage_is_named_and_never_restored(tmp_path):
    trueup.history(add=arm.write(tmp_path / "a"))
    trueup.history(add=arm.write(tmp_path / "b", limits={"slew": 3}))
    entry = tmp_path / "experiments/001-baseline/iteration.json"
    digest = json.loads(entry.read_text())["robot"]["robot.toml"]
    (tmp_path / "experiments/objects" / digest[:2] / digest[2:]).write_text("model = 'other'")
    assert trueup.history().problems == ("001-baseline: robot.toml has been changed.",)
    with pytest.raises(TrueupError, match="has been changed"):
        trueup.history(restore=1, out="back")
    assert not (tmp_path / "back").exists()
    for text, words in (
        ("{", "damaged"),
        ('{"format": 1}', "damaged"),
        ('{"format": 2}', "Upgrade"),
    ):
        entry.write_text(text)
        result = trueup.history()
        assert not result.passed and words in result.problems[0] and len(result.iterations) == 1


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "a/../../out", "a\\..\\out", "C:out", ""])
def test_a_record_cannot_write_outside_its_folder(tmp_path, name):
    (tmp_path / "file").write_text("x")
    objects = Project(tmp_path).objects
    with pytest.raises(TrueupError, match="outside"):
        objects.write_out({name: objects.put(tmp_path / "file")}, tmp_path / "inner" / "twin")


def test_a_folder_of_other_experiments_is_left_alone(tmp_path):
    assert find_project() is None
    (tmp_path / "experiments").mkdir()
    assert find_project().root == tmp_path
    (tmp_path / "experiments" / "mine.py").touch()
    assert find_project() is None
    with pytest.raises(TrueupError, match="not trueup's record"):
        trueup.history(add=arm.write(tmp_path / "a"))
    assert [each.name for each in (tmp_path / "experiments").iterdir()] == ["mine.py"]

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import tomlkit
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.faults import FAULTS, INJECTORS
from trueup.hardware.runtime.safety import TRIPS
from trueup.policy.terms import TERMS
from trueup.robot.config.robot_config import parse_config

ROOT = Path(__file__).parents[1]


def test_the_parameter_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_parameters.py"))["page"]()
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == page


def test_every_observation_term_is_documented():
    text = (ROOT / "docs" / "policies.md").read_text(encoding="utf-8")
    assert [term for term in TERMS if f"`{term}`" not in text] == []


def test_every_cause_is_documented():
    causes = (ROOT / "docs" / "diagnose.md").read_text(encoding="utf-8").partition("## Causes")[2]
    assert sorted(re.findall(r"^\| `([\w.]+)`", causes, re.MULTILINE)) == sorted(FAULTS)


def test_every_guard_and_every_fault_that_can_be_planted_is_documented():
    text = (ROOT / "docs" / "hardware.md").read_text(encoding="utf-8")
    codes = re.findall(r"^\| `(\w+\.\w+)`", text, re.MULTILINE)
    assert sorted(codes) == sorted([*(f"safety.{cause}" for cause in TRIPS), *INJECTORS])


@pytest.mark.parametrize("page", ["robot-toml.md", "policies.md", "train.md", "hardware.md"])
def test_the_documented_robot_toml_is_valid(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n((?:format|model) = .*?)```", text, re.DOTALL)
    models = [parse_config(example, page).model for example in examples]
    assert models and models == [tomlkit.parse(example)["model"] for example in examples]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fit_from_arrays", "kp: 6.0 N m/rad\ndelay: 0.030 s"),
        ("record_and_diagnose", "timing.latency: 0.04 s"),
        ("two_iterations", "servo model: servo.pivot.delay\nThe error falls"),
    ],
)
def test_each_example_finds_what_it_plants(capsys, tmp_path, monkeypatch, name, expected):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert expected in capsys.readouterr().out


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples" / "pendulum.xml", tmp_path)
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    lines = re.findall(r"^trueup (.*)", text, re.MULTILINE)
    statuses = [CliRunner().invoke(app, shlex.split(x, comments=True)).exit_code for x in lines]
    assert statuses == [int(line.startswith("diagnose pendulum")) for line in lines]
    twin = trueup.load_robot("twin")
    assert twin["servo.pivot.delay"] == pytest.approx(0.03, abs=0.003)
    assert (twin["servo.pivot.kp"], twin["body.arm.mass"]) == pytest.approx((10, 0.5), rel=0.03)


def test_every_link_between_pages_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = (
                re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            )
            slugs = [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in titles]
            assert not anchor or anchor in slugs, f"{page.name}: {path}#{anchor}"

import json
import socket
from pathlib import Path

import arm
import pytest
import rig
from mcap.reader import make_reader

import trueup
from trueup.findings import Finding
from trueup.redaction import without_folders
from trueup.to_json import record_text

SECRET = "client x"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder whose name must not be stored, beside the working folder."""
    for name in ("work", f"{SECRET}/robots"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / SECRET / "robots"


def leaks(secret=SECRET):
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert files
    return [x for x in files if secret in str(x) or secret.encode() in x.read_bytes()]


def test_a_path_loses_its_folders_wherever_it_stands(home):
    text = f"{home}/a b.csv: unlike ('../{SECRET}/robots/c.csv') and {home}."
    assert without_folders({"why": [text, 1]}) == {
        "why": ["a b.csv: unlike ('c.csv') and robots.", 1]
    }
    finding = Finding(code="a.b", severity="note", evidence=f"See {home}/a.csv.", fix="")
    assert json.loads(record_text(finding, 1))["evidence"] == "See a.csv."


@pytest.mark.parametrize(
    "text",
    [
        "3 rad/s, a / b",
        "/joint_states/position",
        "/dev/ttyUSB0",
        "https://a/tmp/b",
        "/" + "a" * 999 + "/",
    ],
)
def test_what_is_no_folder_stays(text):
    assert without_folders(text) == text


def test_runs_and_their_record_hold_no_folders(home):
    arm.write(home)
    settings = (home / "robot.toml").read_text().replace("policy.onnx", f"{home}/policy.onnx")
    (home / "robot.toml").write_text(settings)
    (home / "wave.csv").write_text("t,q0,q1\n0,0,0\n0.2,0.1,0\n")
    trueup.history(add=home)
    trueup.bringup(home, "virtual", tier="loop", out=Path("up").absolute())
    trueup.run(home, "virtual", tier="shadow", seconds=0.2, override="a test")
    log = trueup.record(home, "virtual", motion=f"../{SECRET}/robots/wave.csv", mcap=True).log
    assert 'motion = "wave.csv"' in log.with_suffix(".toml").read_text()
    with log.with_suffix(".mcap").open("rb") as file:
        assert SECRET.encode() not in b"".join(x.data for x in make_reader(file).iter_attachments())
    assert leaks() == leaks(str(Path.cwd())) == []


@pytest.mark.parametrize("absolute", [True, False])
def test_a_fleets_report_holds_no_folders(home, monkeypatch, absolute):
    (home / "arm.xml").write_text(rig.arm_xml())
    rig.save(rig.record(rig.arm_xml(), rig.sweep(0, 3)), home / "fleet/well/run.csv")
    (home / "fleet/torn").mkdir()
    (home / "fleet/torn/run.csv").write_text("t,q0\n")
    monkeypatch.chdir(home.parents[1])
    fleet = home / "fleet" if absolute else f"{SECRET}/robots/fleet"
    trueup.diagnose_fleet(home / "arm.xml", fleet, quick=True, out="work/report")
    monkeypatch.chdir("work")
    assert leaks() == [] and "run.csv: has a header" in Path("report/report.html").read_text()


def test_training_stores_neither_folders_nor_the_computers_name(home, monkeypatch):
    class Rest(trueup.Task):
        seconds = 0.1

        def rewards(self):
            return {"near": -abs(self.world.q).mean(axis=1)}

    monkeypatch.setattr(socket, "gethostname", lambda: SECRET)
    (home / "arm.xml").write_text(rig.arm_xml())
    trueup.train(home / "arm.xml", task=Rest, scratch=True, iterations=1, out="twin")
    assert leaks() == []

import json

import pytest
from robot.samples import load

from trueup.robot.parameters.presets import PRESETS

BAM_NAMES = {
    "kt": "kt",
    "resistance": "R",
    "armature": "armature",
    "damping": "friction_viscous",
    "friction": "friction_base",
    "friction_motor": "load_friction_motor",
    "friction_load": "load_friction_external",
    "stribeck": "friction_stribeck",
    "stribeck_motor": "load_friction_motor_stribeck",
    "stribeck_load": "load_friction_external_stribeck",
    "stribeck_motor_quad": "load_friction_motor_quad",
    "stribeck_load_quad": "load_friction_external_quad",
    "stribeck_speed": "dtheta_stribeck",
    "stribeck_shape": "alpha",
}
BAM_FILES = {"sts3215": "feetech_sts3215_7_4V/m1.json"}


@pytest.mark.parametrize("preset", PRESETS)
def test_presets_are_bams_fits(shared, tmp_path, preset):
    file = shared / "reference/bam-params" / BAM_FILES.get(preset, f"{preset}/m6.json")
    bam = json.loads(file.read_text())
    robot = load(tmp_path, settings=f'[servo]\npreset = "{preset}"')
    for ours, theirs in BAM_NAMES.items():
        if theirs in bam:
            expected = bam[theirs] if bam[theirs] >= 1e-4 else 0
            assert robot[f"servo.hip.{ours}"] == pytest.approx(expected, rel=1e-4), ours


def test_each_joint_takes_its_preset_however_spelt_and_own_keys_win(tmp_path):
    robot = load(tmp_path, settings='[servo]\npreset = ["MX-64", "mx 106"]\nsupply = 12\nkt = 2')
    assert robot.servo_values("resistance") == pytest.approx([2.3164, 2.0337])
    assert robot.stiffness() == pytest.approx([2 * 12 * 0.158 * 32 / r for r in (2.3164, 2.0337)])

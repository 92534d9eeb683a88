"""A model moves in a Simulation as it does in plain MuJoCo, or it is refused."""

import mujoco
import numpy as np
import pytest
from robot.samples import load

import trueup
from trueup.robot.twin import write_twin

TIMESTEP, TICKS, STEPS_A_TICK = 0.0005, 8, 100
TOLERANCE = 0.004
"""rad. The two integrate a servo's damping, filter and delay in different ways."""
FLAGS = ("clampctrl", "damper", "spring", "frictionloss", "limit", "equality", "eulerdamp")


class Generator:
    """Chains of three joints, with the attributes that MuJoCo's actuators and joints can have."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.per_command = []
        """For each actuator: its joint, and its control for a command of 1."""
        self.torques = self.chance(0.25)

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, text):
        return text if self.chance(share) else ""

    def number(self, low, high):
        return round(self.random.uniform(low, high), 3)

    def span(self, size):
        high = self.number(0.3, 1) * size
        return f"{-self.number(0, 1) * size if self.chance(0.4) else -high} {high}"

    def body(self, at):
        joint = "".join(
            self.maybe(0.3, text)
            for text in (
                f' actuatorfrcrange="{self.span(4)}"',
                ' actuatorgravcomp="true"',
                ' stiffness="2" springref="0.2"',
                ' frictionloss="0.05"',
                ' range="-0.4 0.5"',
                ' ref="0.1"',
            )
        )
        return (
            f'<body pos="0.15 0 0" gravcomp="{self.random.choice([0, 0, 0.5, 1])}">'
            f'<joint name="j{at}" axis="0 1 {at % 2}" armature="0.05" damping="0.2"{joint}/>'
            '<inertial pos="0.1 0 0" mass="0.4" diaginertia="2e-3 2e-3 2e-3"/>'
            f"{self.body(at + 1) if at < 2 else ''}</body>"
        )

    def actuator(self, at, kind, more=""):
        gear = self.random.choice([1, 1, 2, -1.5])
        kp, kv = self.number(3, 12), self.number(0, 0.4)
        bias = self.number(-1, 1) * self.chance(0.5)
        general, per_torque = 'general biastype="affine"', self.torques / gear
        head, per_command = {
            "position": (f'position kp="{kp}" kv="{kv}"', gear),
            "ratio": (f'position kp="{kp}" dampratio="0.3"', gear),
            "filtered": (f'position kp="{kp}" timeconst="0.05"', gear),
            "general": (f'{general} gainprm="{kp}" biasprm="{bias} -{kp} -{kv}"', gear),
            "scaled": (f'{general} gainprm="{kp / 4}" biasprm="0 -{kp} 0"', 4 * gear),
            "motor": ("motor", per_torque),
            "biased": (f'{general} gainprm="2" biasprm="{bias}"', per_torque / 2),
            "slow": ('general dyntype="filter" dynprm="0.05"', per_torque),
            "velocity": (f'velocity kv="{kv + 0.1}"', 0),
            "integrated": (f'intvelocity kp="{kp}" actrange="-1 1"', 0),
        }[kind]
        more += self.maybe(0.4, f' forcerange="{self.span(3)}"')
        more += self.maybe(0.3, f' ctrlrange="{self.span(0.6)}"')
        more += self.maybe(0.15, ' armature="0.02" damping="0.1 0.05 0"')
        more += self.maybe(0.1, ' delay="0.02" nsample="50"')
        self.per_command.append((at, per_command))
        return f'<{head} joint="j{at}" gear="{gear}"{more}/>'

    def actuators(self, at):
        servos = ["position", "ratio", "filtered", "general", "scaled"]
        text = self.actuator(
            at, self.random.choice(["motor", "biased"] if self.torques else servos)
        )
        beside = [] if self.torques else ["motor", "biased", "velocity", "position"]
        for kind, share in {
            **dict.fromkeys(beside, 0.12),
            "slow": 0.02,
            "integrated": 0.02,
        }.items():
            text += self.actuator(at, kind) if self.chance(share) else ""
        return text + (self.actuator(at, "position", ' group="1"') if self.chance(0.2) else "")

    def model(self):
        flags = "".join(self.maybe(0.1, f' {flag}="disable"') for flag in FLAGS)
        integrator = self.random.choice(["Euler", "RK4", "implicit", "implicitfast"])
        passive = self.chance(0.3)
        actuators = "".join(map(self.actuators, range(2 if passive else 3)))
        tie = self.maybe(0.6 * passive, '<joint joint1="j2" joint2="j1" polycoef="0 0.5 0 0 0"/>')
        return (
            f'<mujoco><compiler angle="radian"/><option timestep="{TIMESTEP}" '
            f'integrator="{integrator}" actuatorgroupdisable="1"><flag{flags}/></option>'
            f"<worldbody>{self.body(0)}</worldbody><equality>{tie}</equality>"
            f"<actuator>{actuators}</actuator></mujoco>"
        )


def plain_angles(model, per_command, commands):
    data, rows = mujoco.MjData(model), []
    joints, factors = map(np.array, zip(*per_command, strict=True))
    for command in commands:
        data.ctrl = factors * command[joints]
        mujoco.mj_step(model, data, STEPS_A_TICK)
        rows.append(data.qpos.copy())
    return np.array(rows)


def our_angles(robot, commands):
    sim, rows = trueup.Simulation(robot), []
    # MuJoCo's filters and delays start at a control of zero.
    sim.reset(earlier_commands=np.zeros((1, 1, len(robot.joints))))
    for command in commands:
        sim.step(command, STEPS_A_TICK)
        rows.append(sim.batch.qpos[0].copy())
    return np.array(rows)


def test_generated_models_agree_with_plain_mujoco_or_are_refused(tmp_path):
    errors = {}
    for seed in range(110, 180):
        generator = Generator(seed)
        text = generator.model()
        try:
            robot = load(tmp_path, text)
        except trueup.TrueupError as error:
            assert "which trueup cannot simulate" in str(error)
            continue
        size = 3 if generator.torques else 0.6
        commands = generator.random.uniform(-size, size, (TICKS, len(robot.joints)))
        commands[:2] = 0
        plain = plain_angles(mujoco.MjModel.from_xml_string(text), generator.per_command, commands)
        errors[seed] = np.abs(our_angles(robot, commands) - plain).max()
    assert {seed: error for seed, error in errors.items() if not error < TOLERANCE} == {}
    assert len(errors) > 45


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast"])
def test_a_servos_damping_is_stepped_as_the_models_integrator_steps_it(tmp_path, integrator):
    text = pendulum(SERVO, f'<option integrator="{integrator}"/>')
    commands = np.array([[1.0], [-1.0]])
    plain = plain_angles(mujoco.MjModel.from_xml_string(text), [(0, 1)], commands)
    assert our_angles(load(tmp_path, text), commands) == pytest.approx(plain, abs=1e-9)


def test_damping_that_euler_cannot_step_does_not_diverge(tmp_path):
    text = pendulum('<position joint="a" kp="2000" kv="200"/>')
    assert rest(load(tmp_path, text)) == pytest.approx(0.2 * 9.81 / 2000, rel=0.01)


def pendulum(actuators, head="", joint="", body=""):
    return (
        f'<mujoco>{head}<worldbody><body {body}><joint name="a" axis="0 1 0" damping="1" {joint}/>'
        '<inertial pos="0.2 0 0" mass="1" diaginertia="1e-3 1e-3 1e-3"/></body></worldbody>'
        f"<actuator>{actuators}</actuator></mujoco>"
    )


SERVO = '<position joint="a" kp="10" kv="1"/>'
WEAK = SERVO.replace("/", ' forcerange="-1 1"/')
BIASED = '<general joint="a" gainprm="10" biastype="affine" biasprm="2 -10 -1"/>'
CABLE = '<tendon><fixed name="t"><joint joint="a" coef="1"/></fixed></tendon>'
RESTS = {
    "idle motor": (pendulum(WEAK + '<motor joint="a" ctrlrange="-5 5"/>'), 1.036),
    "compensation": (
        pendulum(SERVO, "", 'actuatorgravcomp="true" actuatorfrcrange="-1 1"', 'gravcomp="1"'),
        1.036,
    ),
    "disabled group": (
        pendulum(
            SERVO + '<position joint="a" kp="90" group="1"/>', '<option actuatorgroupdisable="1"/>'
        ),
        0.193,
    ),
    "constant torque": (pendulum(BIASED), 0.382),
    "one-sided limit": (pendulum(SERVO.replace("/", ' forcerange="-1 5"/')), 1.036),
}


def rest(robot):
    sim = trueup.Simulation(robot)
    sim.step(0, 4000)
    return sim.q[0, 0]


@pytest.mark.parametrize(("text", "angle"), RESTS.values(), ids=RESTS)
def test_a_pendulum_rests_where_its_torques_balance(tmp_path, text, angle):
    assert rest(load(tmp_path, text)) == pytest.approx(angle, abs=0.001)


@pytest.mark.parametrize("name", ["constant torque", "one-sided limit"])
def test_a_twin_keeps_what_shapes_the_torque(tmp_path, name):
    robot = load(tmp_path, RESTS[name][0]).with_values({"servo.a.kp": 20, "servo.a.max_torque": 7})
    twin = write_twin(robot, tmp_path / "twin")
    plain = plain_angles(twin.model.compiled, [(0, 1)], np.zeros((40, 1)))[-1, 0]
    assert [rest(twin), plain] == pytest.approx([rest(robot)] * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pendulum(SERVO, '<option><flag actuation="disable"/></option>'), "switches off"),
        (pendulum('<position tendon="t" kp="50"/>', CABLE), "through a tendon"),
        (pendulum('<velocity joint="a"/>'), "velocity servo"),
        (pendulum('<motor joint="a"/><general joint="a" dyntype="filter"/>'), "filters differ"),
    ],
)
def test_a_refusal_names_its_cause_and_a_stated_law_takes_over(tmp_path, text, cause):
    with pytest.raises(trueup.TrueupError, match=f"joint 'a' .*{cause}"):
        load(tmp_path, text)
    assert rest(load(tmp_path, text, "[servo]\nkp = 10\nkd = 1")) == pytest.approx(0.193, abs=0.001)

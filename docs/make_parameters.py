"""Print docs/parameters.md from the code's own tables.

python docs/make_parameters.py > docs/parameters.md
"""

from collections.abc import Mapping

from trueup.identification import stages
from trueup.robot import catalog
from trueup.robot.presets import PRESETS

INTRODUCTION = """\
# Parameters

<!-- Written by make_parameters.py. Edit the tables in the source instead. -->

Every physical quantity has one dotted name, such as `servo.left_knee.delay`. The same names work
in `--set`, under `[parameters]` in robot.toml and in Python, where `*` stands for any text. Values
start as the model has them. On a slide joint, read m for rad, N for N m and kg for kg m².
"""

LAWS = """\
## Servo laws

A command passes through `delay`, then `smoothing` and the speed and acceleration limits, and
becomes the target. With the error `e = target - q`, less the deadband, and
`w = dq - feedforward * target speed`:

| Law | Motor torque |
|---|---|
| `pd` | `strength * clip(kp e - kd w, max_torque)` |
| `torque` | `strength * clip(command, max_torque)` |
| `dc_motor` | `duty = clip(pwm_gain firmware_kp e ± pwm_offset - firmware_damping w, max_pwm)`, \
then `strength * kt * clip((duty V - kt dq) / resistance, max_current)` |

Friction is BAM's M6 (Duclusaud, Passault, Padois and Ly, ICRA 2025), whose symbols are given in
brackets. With terms at 0 it becomes M1 to M5.
"""


def table(title: str, prefix: str, kinds: Mapping[str, catalog.Kind]) -> str:
    rows = [f"| `{name}` | {kind.unit} | {kind.meaning} |" for name, kind in kinds.items()]
    head = [f"## {title}: `{prefix}.…`\n", "| Name | Unit | Meaning |", "|---|---|---|"]
    return "\n".join([*head, *rows]) + "\n"


def effects() -> str:
    rows = [
        f"| {stage.name} | {', '.join(f'`{p}`' for p in stage.patterns)} |"
        for stage in (stages.CORE, *stages.STAGES)
    ]
    head = [
        "## Effects, in the order that a fit tries them\n",
        "| Effect | Parameters |",
        "|---|---|",
    ]
    return "\n".join([*head, *rows]) + "\n"


def page() -> str:
    servo = "servo.<joint>"
    presets = ", ".join(f"`{name}`" for name in PRESETS)
    return "\n".join(
        [
            INTRODUCTION,
            LAWS,
            table("Every servo", servo, catalog.JOINT),
            table("Position servos (`pd` and `dc_motor`)", servo, catalog.TARGET),
            table(
                "The `pd` law; `torque` has the limit alone",
                servo,
                catalog.PD | catalog.TORQUE_LIMIT,
            ),
            table("The `dc_motor` law", servo, catalog.DC_MOTOR),
            f"The presets {presets} carry the values that BAM publishes.\n",
            table("The supply that DC motors share", "supply", catalog.SUPPLY),
            table("Bodies", "body.<body>", catalog.BODY),
            table("A fixed base", "base", catalog.BASE),
            table("An obstacle", "obstacle", catalog.OBSTACLE),
            effects(),
        ]
    )


if __name__ == "__main__":
    print(page(), end="")

import tomllib

import pytest

from trueup.errors import TrueupError
from trueup.robot.config.robot_config import parse_config

FULL = """
format = 1
model = "scene.xml"
base = "fixed"
joints = ["hip", "knee"]
home = [0.1, -1.8]
servo = {law = "pd", kp = 20, kd = [1, 2]}
imu.site = "imu"
[policy]
file = "policy.onnx"
rate = 50
observations = ["joint_pos", "actions"]
action_scale = 0.5
[task]
vx = [-0.8, 0.8]
[log.rename]
"Pitch [deg]" = "hip"
"""


def test_holds_what_tomllib_reads():
    config = parse_config(FULL, "f")
    expected = tomllib.loads(FULL)
    policy = expected["policy"]
    policy["observations"] = [{"term": name} for name in policy["observations"]]
    assert config.model_dump(mode="json", exclude_unset=True) == expected


@pytest.mark.parametrize(
    "table",
    ['"servo.hip.delay" = 0.02', "servo.hip.delay = 0.02", "[parameters.servo.hip]\ndelay = 0.02"],
)
def test_parameter_names_need_no_quotes(table):
    config = parse_config(f'model = "m"\n[parameters]\n{table}', "f")
    assert config.parameters == {"servo.hip.delay": 0.02}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jionts = []", "unknown key `jionts`. Did you mean 'joints'?"),
        ("[polcy]", "unknown key `polcy`. Did you mean 'policy'?"),
        ("[policy]\nrat = 50", "unknown key `policy.rat`. Did you mean 'rate'?"),
        ("[log.renam]", "unknown key `log.renam`. Did you mean 'rename'?"),
        ("[servo]\npresett = 'xl330'", "unknown key `servo.presett`. Did you mean 'preset'?"),
        ("[servo]\nkpp = 20", "unknown key `servo.kpp`. Did you mean 'kp'?"),
        ("[servo]\njoints = ['hip']", "`joints` belongs above the first [table]."),
        ("[imu]\nhome = 0", "`home` belongs above the first [table]."),
        ("float = 1", "unknown key `float`."),
        ("'home[0]' = 1", "unknown key `home[0]`."),
        ("base = 'floating'", "`base`: Input should be 'fixed' or 'free', not 'floating'."),
        ("home = nan", "`home`: Input should be a finite number"),
        ("home = [0, 'a']", "`home.1`: Input should be a valid number, not 'a'."),
        ("[servo]\nkp = '20'", "`servo.kp`: Input should be a valid number, not '20'."),
        ("[servo]\nkp = true", "`servo.kp`: Input should be a valid number"),
        ("[parameters]\n'servo.a[0].kp' = 'x'", "`parameters.servo.a[0].kp`: Input should be"),
        ("[policy]\nrate = 0", "`policy.rate`: Input should be greater than or equal to 1"),
        ("[task]\nvx = [1, -1]", "`task.vx`: Input should be [low, high], not [1, -1]."),
        ("[ranges]\n'a.b' = [1]", "`ranges.a.b`: Input should be [low, high], not [1]."),
        ("servo = 3", "`servo`: Input should be a table, not 3."),
        ("joints = []", "`joints`: "),
        ("format = 2\nnovelty = 1", "Upgrade trueup."),
        ("model = 'again'", "not valid TOML"),
        ("home = [1,", "not valid TOML"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(TrueupError, match=r"^robot\.toml: ") as error:
        parse_config(f'model = "m"\n{text}', "robot.toml")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"), [("", "`model` is required"), ("modle = 'm'", "Did you mean 'model'")]
)
def test_the_model_is_required(text, message):
    with pytest.raises(TrueupError, match=message):
        parse_config(text, "f")

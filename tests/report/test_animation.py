import json
from dataclasses import replace
from itertools import product

import mujoco
import numpy as np
import pytest
from pages import NASTY, Page, drawn_lines
from scipy.spatial.transform import Rotation

from trueup import load_robot
from trueup.errors import TrueupError
from trueup.policy.contract import load_contract
from trueup.report.animation import animation
from trueup.report.pages import _templates
from trueup.sim.rollout import Scenario, rollout

PAGE = """{% extends "page.html" %}{% from "animation.html" import player %}{% block body %}
<script>var errors = 0; onerror = () => errors++; location.hash = "t=2.5";</script>
{{ player(data) }}
<script>
// Marks each panel that passes, with the class that drawn_lines counts.
setTimeout(() => document.querySelectorAll("figure").forEach((figure, index) => {
  const canvas = figure.querySelector("canvas");
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const yellow = pixels.filter((red, k) => k % 4 == 0 && red > 150 && pixels[k + 2] < 90).length;
  if (!errors && yellow > 0.02 * canvas.width * canvas.height
      && figure.querySelector(".state").textContent == {{ captions | tojson }}[index]
      && document.querySelector(".clock").textContent == "2.5 s") figure.className = "js-line";
}), 500);
</script>{% endblock %}"""


@pytest.fixture(scope="module")
def duck():
    return load_robot("duck").with_values({"servo.left_knee.offset": 0.05})


@pytest.fixture(scope="module")
def walks(duck):
    """Episode 0 walks, and episode 1 is pushed over."""
    commands = np.tile([0.15, 0.0, 0.4], (200, 2, 1))
    script = Scenario(commands=commands, pushes={40: np.array([[0, 0, 0], [0, 1.5, 0]])})
    return rollout([load_contract(duck)], script, 0)


def poses(data, panel=0):
    steps = np.array(data["panels"][panel]["steps"])
    return np.cumsum(steps.reshape(len(steps), -1, 7), axis=0) * data["units"]


def turn(quaternion):
    return Rotation.from_quat(quaternion, scalar_first=True)


def one_leg(folder, geoms, root="<freejoint/>", assets=""):
    (folder / "leg.xml").write_text(
        f"""<mujoco><asset>{assets}</asset><worldbody><geom type="plane" size="0 0 1"/>
        <body name="base" pos="0 0 1">{root}{geoms}<body name="leg"><joint name="hip"/>
        <geom size="0.1"/></body></body></worldbody>
        <actuator><position joint="hip" kp="10"/></actuator></mujoco>"""
    )
    return load_robot(folder / "leg.xml")


def test_shapes_are_where_mujoco_puts_the_geoms(duck, walks):
    data = json.loads(json.dumps(animation(duck, {"a": walks}, 0), allow_nan=False))
    model = duck.model.compiled
    state, frames = mujoco.MjData(model), poses(data)
    assert len(frames) == 100 and data["panels"][0]["fell"] is None
    assert len(data["shapes"]) == model.ngeom - 1
    for frame in (0, 37, 99):
        state.qpos[:7] = np.r_[walks.position[2 * frame, 0], walks.quaternion[2 * frame, 0]]
        for joint, angle in zip(duck.joints, walks.q[2 * frame, 0], strict=True):
            state.joint(joint).qpos = angle - 0.05 * (joint == "left_knee")
        mujoco.mj_kinematics(model, state)
        for geom, shape in enumerate(data["shapes"], start=1):
            body = frames[frame, shape["body"]]
            centre = body[:3] + turn(body[3:]).apply(shape["pose"][:3])
            axes = (turn(body[3:]) * turn(shape["pose"][3:])).as_matrix()
            assert centre == pytest.approx(state.geom_xpos[geom], abs=5e-4)
            assert axes.ravel() == pytest.approx(state.geom_xmat[geom], abs=3e-3)


def test_a_panel_ends_soon_after_its_fall(duck, walks):
    data = animation(duck, {"a": walks}, 1)
    fell = data["panels"][0]["fell"]
    assert 0.8 < fell < 1.5
    assert len(poses(data)) / 25 == pytest.approx(fell + 1.5, abs=0.05)


def test_a_fallen_robot_neither_sinks_nor_shows_a_void_state(duck, walks):
    late = (np.arange(200) >= 90)[:, None, None]
    for drop in (1.0, np.nan):
        spoilt = replace(walks, position=np.where(late, walks.position - drop, walks.position))
        assert len(poses(animation(duck, {"a": spoilt}, 1))) == 45


def test_two_panels_of_twenty_seconds_are_small(duck, walks):
    names = ("command", "position", "quaternion", "q", "followers", "objects", "upright")
    long = replace(walks, **{name: np.concatenate([getattr(walks, name)] * 5) for name in names})
    assert len(json.dumps(animation(duck, {"a": long, "b": long}, 0))) < 600_000


def test_a_mesh_becomes_a_small_hull_and_hidden_geoms_stay_hidden(tmp_path, walks):
    inside = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
    points = np.vstack([inside, list(product((-1, 1), repeat=3))]) * [0.1, 0.2, 0.3]
    robot = one_leg(
        tmp_path,
        """<geom type="mesh" mesh="brick" material="red"/>
        <geom size="1" group="3"/><geom size="1" rgba="1 1 1 0"/>""",
        assets=f"""<mesh name="brick" vertex="{" ".join(map(str, points.ravel()))}"/>
        <material name="red" rgba="1 0 0 1"/>""",
    )
    brick, _ = animation(robot, {"a": replace(walks, q=walks.q[..., :1])}, 0)["shapes"]
    assert brick["colour"] == [255, 0, 0] and len(brick["vertices"]) < 100
    # The signed volume is right only if every face looks outward.
    volume = np.linalg.det(np.array(brick["vertices"])[brick["faces"]]).sum() / 6
    assert volume == pytest.approx(0.2 * 0.4 * 0.6, rel=0.01)


def test_what_cannot_be_shown_is_refused(tmp_path, duck, walks):
    with pytest.raises(TrueupError, match="no episode 2"):
        animation(duck, {"a": walks}, 2)
    with pytest.raises(TrueupError, match="one panel"):
        animation(duck, {}, 0)
    with pytest.raises(TrueupError, match="fixed base"):
        animation(one_leg(tmp_path, '<geom size="0.1"/>', root=""), {"a": walks}, 0)


def test_the_page_draws_both_panels_and_titles_stay_text(tmp_path, duck, walks):
    tripped = replace(walks, upright=walks.upright & (np.arange(200) < 60)[:, None])
    text = _templates.from_string(PAGE).render(
        data=animation(duck, {NASTY: tripped, "After": walks}, 0),
        captions=["fell at 1.2 s", "walking"],
        plotly="",
        version="",
    )
    page = Page(text)
    assert ("b", NASTY) in page.text and "img" not in dict(page.tags)
    (tmp_path / "page.html").write_text(text, encoding="utf-8")
    assert drawn_lines(tmp_path / "page.html", tmp_path / "profile") == 2

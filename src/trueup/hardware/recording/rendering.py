"""Rendering the views of a virtual robot's cameras.

Rendering runs in its own process, because a missing graphics driver can end a process without an
exception, and because MuJoCo picks its backend when it is first imported.
"""

import io
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import mujoco
import numpy as np

from trueup.errors import TrueupError
from trueup.hardware.recording.cameras import NO_VIDEO
from trueup.hardware.recording.kinematics import ForwardKinematics, KinematicTree, Row
from trueup.hardware.recording.subscribers import python_command

Picture = tuple[float, str, bytes]
"""The log's time in [s], the camera's name and a JPEG."""

_WIDTH, _HEIGHT = 320, 240
_FIELD_OF_VIEW = 60.0  # degrees, vertical
_BUDGET, _TIMEOUT = 5.0, 45.0  # s, for rendering and for the whole process


def render(tree: KinematicTree, rows: Sequence[Row]) -> list[Picture]:
    """Render each camera at these rows, or at an even spread of them if time runs out."""
    if not find_spec("PIL"):
        raise TrueupError(NO_VIDEO)
    choose = sys.platform == "linux" and "MUJOCO_GL" not in os.environ
    for backend in [*({"MUJOCO_GL": name} for name in ("egl", "osmesa") if choose), {}]:
        try:
            run = subprocess.run(
                python_command(_main),
                input=pickle.dumps((tree, rows)),
                env=os.environ | backend,
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired as error:
            raise TrueupError(f"MuJoCo drew no pictures in {_TIMEOUT:g} s.") from error
        if run.returncode == 0:
            return sorted(pickle.loads(run.stdout))
    raise TrueupError(
        "there are no pictures, since MuJoCo cannot draw here. On Debian or Ubuntu: "
        "apt install libegl1 libgl1-mesa-dri"
    )


def coarse_to_fine(count: int) -> list[int]:
    """Return every index, ordered so that each prefix is spread over the whole range."""
    return sorted(range(count), key=lambda index: f"{index:032b}"[::-1])


def _main() -> None:
    from trueup.robot.mjcf.model import quiet_mujoco

    with os.fdopen(os.dup(1), "wb") as out, quiet_mujoco():
        os.dup2(2, 1)  # Graphics drivers print.
        pickle.dump(list(_pictures(*pickle.load(sys.stdin.buffer))), out)


def _pictures(tree: KinematicTree, rows: Sequence[Row]) -> Iterator[Picture]:
    from PIL import Image

    kinematics = ForwardKinematics(tree)
    visual = kinematics.model.vis
    visual.global_.offwidth, visual.global_.offheight = _WIDTH, _HEIGHT
    visual.global_.fovy, visual.global_.orthographic = _FIELD_OF_VIEW, 0
    visual.quality.offsamples = visual.quality.shadowsize = 0
    if not kinematics.model.nlight:
        visual.headlight.ambient[:] = 0.4
    deadline = None
    with mujoco.Renderer(kinematics.model, _HEIGHT, _WIDTH) as renderer:
        for row in (rows[index] for index in coarse_to_fine(len(rows))):
            kinematics.move(row)
            mujoco.mj_comPos(kinematics.model, kinematics.data)
            mujoco.mj_camlight(kinematics.model, kinematics.data)
            for name, site in tree.cameras.items():
                _look_from(site, kinematics.data, renderer)
                jpeg = io.BytesIO()
                Image.fromarray(renderer.render()).save(jpeg, "JPEG")
                yield row["t"], name, jpeg.getvalue()
            # The first picture is slow, as it compiles the shaders.
            deadline = deadline or time.monotonic() + _BUDGET
            if time.monotonic() > deadline:
                return


def _look_from(site: str, data: mujoco.MjData, renderer: mujoco.Renderer) -> None:
    position, (ahead, _, up) = data.site(site).xpos, data.site(site).xmat.reshape(3, 3).T
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = position + ahead, 1.0
    camera.azimuth = np.degrees(np.arctan2(ahead[1], ahead[0]))
    camera.elevation = np.degrees(np.arcsin(ahead[2].clip(-1, 1)))
    renderer.update_scene(data, camera)
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
    for eye in renderer.scene.camera:
        eye.up = up  # A free camera has no roll of its own.

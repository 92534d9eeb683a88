"""Writing link lengths, springs, couplings and gear ratios into the user's own MJCF text."""

from collections.abc import Iterable

import mujoco
import numpy as np

from trueup.robot.mjcf.mechanics import RESISTANCES
from trueup.robot.mjcf.model_files import ModelFiles
from trueup.robot.mjcf.xml_text import Element, XmlText, empty_tag, number_text
from trueup.robot.parameters.catalog import GEAR_NOTE
from trueup.robot.parameters.parameter import split_name
from trueup.robot.robot import Robot


def write_mechanics(files: ModelFiles, robot: Robot, changed: Iterable[str]) -> None:
    """Write those `changed` parameters that are link lengths, springs, couplings or gears."""
    notes = []
    for name in sorted(changed):
        match split_name(name):
            case "body", body, "link_length":
                _write_length(files, robot, body, robot[name])
            case "spring", joint, quantity:
                _write_spring(files, robot, joint, quantity, robot[name])
            case "tendon", tendon, quantity if quantity in RESISTANCES:
                for document, element in files.find("fixed", name=tendon):
                    set_first(document, element, RESISTANCES[quantity], robot[name])
            case "servo", joint, "gear":
                notes += _write_gear(files, robot, joint, robot[name])
    if notes:
        main = files.documents[files.main]
        main.append_to(main.root, f"<custom>{''.join(notes)}</custom>")


def set_first(document: XmlText, element: Element, attribute: str, value: float) -> None:
    """Set an attribute's first number, and keep the rest, such as a polynomial's higher terms."""
    rest = element.attributes.get(attribute, "").split()[1:]
    document.set(element, {attribute: " ".join([number_text(value), *rest])})


def _write_length(files: ModelFiles, robot: Robot, name: str, length: float) -> None:
    position = robot.model.compiled.body(name).pos
    for document, element in files.find("body", name=name):
        written = np.array(element.attributes.get("pos", "").split(), dtype=float)
        # Inside a <frame> the text is not the offset from the parent, and scaling it would turn it.
        if written.shape == (3,) and np.allclose(written, position, rtol=0, atol=1e-9):
            scaled = position * length / np.linalg.norm(position)
            document.set(element, {"pos": number_text(*scaled, digits=9)})


def _write_spring(files: ModelFiles, robot: Robot, joint: str, quantity: str, value: float) -> None:
    is_hinge = robot.model.compiled.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_HINGE
    if quantity == "rest" and is_hinge and robot.model.spec.joint(joint).compiler.degree:
        value = float(np.degrees(value))
    for document, element in files.find("joint", name=joint):
        if element.within("body"):
            set_first(document, element, "springref" if quantity == "rest" else quantity, value)


def _write_gear(files: ModelFiles, robot: Robot, joint: str, ratio: float) -> list[str]:
    """Multiply the actuator's gear by the ratio, and record the ratio in a `<numeric>`.

    Returns:
        The markup of the `<numeric>`, if the model has none yet.
    """
    model, drive = robot.model.compiled, robot.drives[robot.joints.index(joint)]
    found = (*files.find("*", joint=joint), *files.find("*", jointinparent=joint))
    actuators = [(document, element) for document, element in found if element.within("actuator")]
    if not len(actuators) == len(drive.actuators) == 1:
        return []
    gear = model.actuator_gear[model.actuator_outadr[drive.actuators[0]], 0]
    set_first(*actuators[0], "gear", gear * ratio / drive.values["gear"])
    notes = list(files.find("numeric", name=GEAR_NOTE + joint))
    for document, element in notes:
        set_first(document, element, "data", ratio)
    note = empty_tag("numeric", {"name": GEAR_NOTE + joint, "data": number_text(ratio)})
    return [] if notes else [note]

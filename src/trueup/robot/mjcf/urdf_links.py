"""Checking and repairing the links of a URDF where MuJoCo would refuse or misread them."""

from collections import defaultdict
from pathlib import Path

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.robot.mjcf.xml_text import Element, XmlText, empty_tag, number_text

_MOMENTS = {
    "ixx": (0, 0),
    "iyy": (1, 1),
    "izz": (2, 2),
    "ixy": (0, 1),
    "ixz": (0, 2),
    "iyz": (1, 2),
}
_NEGLIGIBLE = 1e-3
"""The smallest repair that is warned of, as a fraction of the rigid part's inertia."""
_MIN_MOMENT_RATIO = 1e-8
"""The least second moment, as a fraction of the greatest. It keeps a repair strictly valid."""
_TINY_MASS, _TINY_INERTIA = 1e-6, 1e-10
"""The mass in [kg] and inertia in [kg m²] given to a link that only connects two joints."""
_LOOP_TAGS = ("loop_joint", "constraint", "drake:ball_constraint", "drake:linear_bushing_rpy")


class Links:
    """The tree of a URDF's links. Its methods edit the document, and return their warnings."""

    def __init__(self, path: Path, document: XmlText) -> None:
        self._path, self._document = path, document
        self._links = {e.attributes.get("name", ""): e for e in _children(document.root, "link")}
        self._joints = _children(document.root, "joint")
        self._parents = {
            _attribute(joint, "child", "link"): _attribute(joint, "parent", "link")
            for joint in self._joints
        }
        self._moving = {
            _attribute(joint, "child", "link"): joint.attributes.get("name", "")
            for joint in self._joints
            if joint.attributes.get("type") != "fixed"
        }
        """The name of the joint that moves each link relative to its parent."""
        for joint in self._joints:
            for end in (_attribute(joint, tag, "link") for tag in ("parent", "child")):
                if end not in self._links:
                    raise TrueupError(
                        f"{path}: joint '{joint.attributes.get('name')}' names the link '{end}', "
                        "which the file lacks. Add the link, or remove the joint."
                    )
        self._chains = {link: self._chain(link) for link in self._links}
        self._masses = {link: self._mass(link) for link in self._links}
        self._tensors = {link: self._tensor(link) for link in self._links}
        self._parts = defaultdict(list)
        """The links of each rigid part, by its first link."""
        for link in self._links:
            self._parts[self._part(link)].append(link)

    def drop_repeats(self) -> list[str]:
        """Keep only the first `<origin>` or `<axis>` of each joint, as ROS's parser does."""
        names = []
        for joint in self._joints:
            for repeat in (*_children(joint, "origin")[1:], *_children(joint, "axis")[1:]):
                self._document.delete(repeat)
                names.append(joint.attributes.get("name", ""))
        joints = listing(dict.fromkeys(names), 3)
        warning = (
            f"{self._path.name}: <origin> or <axis> is repeated in {joints}. The first is used."
        )
        return [warning] * bool(names)

    def repair_inertias(self) -> list[str]:
        """Replace each inertia that no body can have by the nearest that one can."""
        changes = {}
        for name, stated in self._tensors.items():
            possible = _nearest_possible(stated)
            for element in self._inertial(name, "inertia"):
                self._document.set(element, _inertia_attributes(possible))
            if possible is not stated:
                whole = sum(np.linalg.norm(self._tensors[x]) for x in self._parts[self._part(name)])
                changes[name] = np.linalg.norm(possible - stated) / whole
        worst = sorted((x for x in changes if changes[x] > _NEGLIGIBLE), key=lambda x: -changes[x])
        if not worst:
            return []
        return [
            f"{self._path.name}: no real body has the inertia given to {listing(worst, 3)}. The "
            f"nearest possible one is used, which differs by up to {changes[worst[0]]:.1%}."
        ]

    def weigh_virtual_links(self) -> None:
        """Give a tiny inertia to each link that only carries others, since MuJoCo needs one."""
        for name in self._carriers():
            if any(self._masses[x] and self._tensors[x].any() for x in self._parts[name]):
                continue
            mass = {"value": repr(self._masses[name] or _TINY_MASS)}
            inertia = _inertia_attributes(_TINY_INERTIA * np.eye(3))
            if self._inertial(name, "mass") and self._inertial(name, "inertia"):
                self._document.set(self._inertial(name, "mass")[0], mass)
                self._document.set(self._inertial(name, "inertia")[0], inertia)
            elif not _children(self._links[name], "inertial"):
                inside = empty_tag("mass", mass) + empty_tag("inertia", inertia)
                self._document.append_to(self._links[name], f"<inertial>{inside}</inertial>")

    def check_mimics(self) -> list[str]:
        """Warn of each <mimic> that names no moving joint."""
        moving = set(self._moving.values())
        lost = [
            joint.attributes["name"]
            for joint in self._joints
            if joint.attributes.get("name", "") in moving - {""}
            and _children(joint, "mimic")
            and _attribute(joint, "mimic", "joint") not in moving
        ]
        if not lost:
            return []
        return [
            f"{self._path.name}: the <mimic> of {listing(lost, 3)} names no joint that moves. "
            "Until you correct that, each counts as a joint with its own motor."
        ]

    def weighed_by_shapes(self) -> set[str]:
        """Return the links of the rigid parts without a mass, which MuJoCo takes from shapes.

        In URDF, any other link without an <inertial> weighs nothing.
        """
        stated = {self._part(link) for link, mass in self._masses.items() if mass is not None}
        stated |= self._carriers()
        return {link for link in self._links if self._part(link) not in stated}

    def loop_joints(self) -> frozenset[str]:
        """Return the joints on loops that another simulator's tags close and MuJoCo leaves open."""
        root, known = self._document.root, {j.attributes.get("name") for j in self._joints}
        closers = [element for element in root.children if element.tag in _LOOP_TAGS]
        closers += [
            joint
            for gazebo in _children(root, "gazebo")
            for joint in _children(gazebo, "joint")
            if joint.attributes.get("name") not in known
        ]
        frames = {
            e.attributes.get("name"): e.attributes.get("link") for e in _children(root, "frame")
        }
        joints: set[str] = set()
        for closer in closers:
            words = [
                frames.get(word, word)
                for child in closer.children
                for word in (*child.attributes.values(), self._document.content(child).strip())
            ]
            ends = [set(self._chains[word]) for word in dict.fromkeys(words) if word in self._links]
            if len(ends) == 2:
                joints |= {self._moving[x] for x in ends[0] ^ ends[1] if x in self._moving}
        return frozenset(joints)

    def _carriers(self) -> set[str]:
        """Return the moving parts that have a stated mass beyond a further joint."""
        heavy = {self._part(link) for link, mass in self._masses.items() if mass}
        above = {link for part in heavy for link in self._chains[part][1:]}
        return above & self._moving.keys()

    def _chain(self, link: str) -> list[str]:
        """Return the link and its ancestors, from the link to the root."""
        chain = {link: None}
        while link in self._parents:
            link = self._parents[link]
            if link in chain:
                raise TrueupError(
                    f"{self._path}: its joints form a loop through '{link}'. A URDF must be a tree."
                )
            chain[link] = None
        return list(chain)

    def _part(self, link: str) -> str:
        """Return the first link of the rigid part that this link is fixed to."""
        chain = self._chains[link]
        return next((each for each in chain if each in self._moving), chain[-1])

    def _inertial(self, link: str, tag: str) -> list[Element]:
        inertials = _children(self._links[link], "inertial")
        return [element for inertial in inertials for element in _children(inertial, tag)]

    def _mass(self, link: str) -> float | None:
        for element in self._inertial(link, "mass"):
            mass = self._number(link, element, "value")
            if mass < 0:
                raise TrueupError(f"{self._path}: link '{link}' has a negative mass. Correct it.")
            return mass
        return None

    def _tensor(self, link: str) -> Floats:
        tensor = np.zeros((3, 3))
        for inertia in self._inertial(link, "inertia"):
            for key, (row, column) in _MOMENTS.items():
                tensor[row, column] = tensor[column, row] = self._number(link, inertia, key)
        return tensor * (np.abs(tensor).max() > mujoco.mjMINVAL)

    def _number(self, link: str, element: Element, key: str) -> float:
        text = element.attributes.get(key, "0")
        try:
            if np.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise TrueupError(
            f"{self._path}: link '{link}' has <{element.tag} {key}={text!r:.40}>, which is not a "
            "number. Correct it, or expand the file with xacro."
        )


def _nearest_possible(inertia: Floats) -> Floats:
    """Project a (3, 3) inertia onto those whose second moments of mass are positive."""
    moments, axes = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
    least = _MIN_MOMENT_RATIO * np.abs(moments).max()
    if moments.min() >= least:
        return inertia
    second = axes * np.maximum(moments, least) @ axes.T
    return np.trace(second) * np.eye(3) - second


def _inertia_attributes(inertia: Floats) -> dict[str, str]:
    return {key: number_text(inertia[at], digits=15) for key, at in _MOMENTS.items()}


def _children(element: Element, tag: str) -> list[Element]:
    return [child for child in element.children if child.tag == tag]


def _attribute(element: Element, tag: str, key: str) -> str:
    return next((child.attributes.get(key, "") for child in _children(element, tag)), "")

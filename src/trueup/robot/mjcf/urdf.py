"""Converting a URDF, as its maker ships it, to MJCF."""

from dataclasses import dataclass
from pathlib import Path

import mujoco

from trueup.errors import TrueupError, listing
from trueup.robot.mjcf.assets import drop_missing_meshes
from trueup.robot.mjcf.inertia import inertia_text
from trueup.robot.mjcf.model_files import absolute
from trueup.robot.mjcf.overlaps import bodies_at_a_fixed_base, exclude_contacts, overlapping_bodies
from trueup.robot.mjcf.urdf_links import Links
from trueup.robot.mjcf.xml_text import XmlText

_SEARCH_DEPTH = 2
"""The number of folders above a URDF that may hold its meshes under a shortened path."""


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """The MJCF text of a URDF, with the fields that `Model` takes over."""

    text: str
    warnings: list[str]
    lost_shapes: frozenset[str]
    loop_joints: frozenset[str]


def convert_urdf(path: Path, document: XmlText) -> Conversion:
    """Repair a URDF and convert it. Call this inside `compiling`, which reports MuJoCo's errors."""
    if any(element.tag.startswith("xacro:") for element in document.elements):
        raise TrueupError(f"{path}: holds xacro macros. Expand it first: xacro FILE > robot.urdf")
    links = Links(path, document)
    warnings = links.drop_repeats() + links.repair_inertias() + links.check_mimics()
    links.weigh_virtual_links()
    spec = mujoco.MjSpec.from_string(document.render().encode(errors="surrogateescape"))
    spec.compiler.fusestatic = False
    if spec.option.integrator == mujoco.mjtIntegrator.mjINT_EULER:
        # It equals Euler without actuators, and is stable with those that a twin gets.
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    shaped = links.weighed_by_shapes()
    if spec.compiler.inertiafromgeom != mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE:
        for geom in spec.geoms:
            geom.density *= geom.parent.name in shaped
    for mesh in spec.meshes:
        mesh.file = str(_find_mesh(absolute(path).parent, spec.meshdir, mesh.file))
    spec.meshdir, spec.strippath = "", False
    whole = spec.copy()
    try:
        notes, lost_shapes = drop_missing_meshes(path, spec, [path.parent])
        model = spec.compile()
    except ValueError:
        # Reading each mesh alone is slow, and so is left until one may be at fault.
        spec, unreadable = whole, [mesh.file for mesh in whole.meshes if not _is_readable(mesh)]
        notes, lost_shapes = drop_missing_meshes(path, spec, [path.parent], unreadable)
        model = spec.compile()
    guessed = [x for x in sorted(shaped) if model.body(x).weldid[0] and model.body(x).mass[0]]
    if guessed:
        notes.append(
            f"{path.name}: has no <inertial> for {listing(guessed, 3)}, so the collision shapes "
            "are taken to be as dense as water."
        )
    converted = XmlText(spec.to_xml(), str(path))
    for element in converted.elements:
        if moments := element.attributes.get("diaginertia"):
            converted.set(element, {"diaginertia": inertia_text(moments.split())})
    # A URDF cannot say which links may not collide. MoveIt's setup also leaves these pairs out.
    pairs = {*overlapping_bodies(model, model.qpos0), *bodies_at_a_fixed_base(model)}
    exclude_contacts(converted, sorted(pairs))
    return Conversion(
        text=converted.render(),
        warnings=warnings + notes,
        lost_shapes=lost_shapes,
        loop_joints=links.loop_joints(),
    )


def _find_mesh(folder: Path, meshdir: str, name: str) -> Path:
    """Find a mesh file. A `package://` path is searched for from the URDF's folder upwards.

    Any path may also begin with folders that only its author had. Its longest suffix wins.
    """
    scheme, _, rest = name.replace("\\", "/").rpartition("://")
    candidates = [folder / meshdir / rest, folder / meshdir / Path(rest).name]
    parents, parts = (folder, *folder.parents), rest.strip("/").split("/")
    if scheme in ("package", "model"):
        tails = (rest, rest.partition("/")[2])
        candidates += [parent / tail for parent in parents for tail in tails]
    for start in range(len(parts) - 1):
        candidates += [parent.joinpath(*parts[start:]) for parent in parents[: _SEARCH_DEPTH + 1]]
    return absolute(next((path for path in candidates if path.is_file()), candidates[0]))


def _is_readable(mesh: mujoco.MjsMesh) -> bool:
    """Test a mesh. MuJoCo refuses an ASCII STL, one with too many faces, and one without volume."""
    alone = mujoco.MjSpec()
    alone.add_mesh(name="mesh", file=mesh.file, scale=mesh.scale)
    try:
        alone.compile()
    except ValueError:
        return False
    return True

"""Dropping the meshes and textures that a model names and MuJoCo cannot read."""

from collections.abc import Collection, Sequence
from pathlib import Path

import mujoco

from trueup.errors import TrueupError, listing
from trueup.robot.mjcf.model_files import absolute

_MESH_SUFFIXES = (".stl", ".obj", ".msh")
READABLE = "binary STL, OBJ or MSH"


def _exists(spec: mujoco.MjSpec, folders: Sequence[Path], subfolder: str, file: str) -> bool:
    """Look for an asset in every folder, as the spec does not say which model it came with."""
    name = Path(file).name if spec.strippath else file
    return any(absolute(folder / subfolder / name).is_file() for folder in folders)


def drop_missing_meshes(
    path: Path, spec: mujoco.MjSpec, folders: Sequence[Path], unreadable: Collection[str] = ()
) -> tuple[list[str], frozenset[str]]:
    """Delete the missing meshes from a spec, with the geoms, pairs and sensors that use them.

    Args:
        path: The model's file, for messages.
        spec: The spec, which is edited in place.
        folders: The folders of the model and of those that it attaches.
        unreadable: Mesh files to treat as missing.

    Returns:
        The warnings, and the bodies that lost a collision shape.
    """
    missing = {
        mesh.name or Path(mesh.file).stem: mesh
        for mesh in spec.meshes
        if mesh.file
        and not (
            mesh.file.lower().endswith(_MESH_SUFFIXES)
            and mesh.file not in unreadable
            and _exists(spec, folders, mesh.compiler.meshdir, mesh.file)
        )
    }
    if not missing:
        return [], frozenset()
    geoms = [geom for geom in spec.geoms if geom.meshname in missing]
    for geom in geoms:
        if _gives_mass(spec, geom):
            raise TrueupError(
                f"{path}: the mass of body '{geom.parent.name}' comes from the mesh "
                f"{missing[geom.meshname].file}, which is missing or unreadable. Supply it as "
                f"{READABLE}, or give the body an <inertial>."
            )
    solid = sorted({geom.parent.name for geom in geoms if geom.contype or geom.conaffinity})
    note = (
        f"{path.name}: left out {len(missing)} meshes that are missing, flat or not {READABLE} "
        f"({listing((Path(mesh.file).name for mesh in missing.values()), 3)})."
    )
    if solid:
        note += f" Their shapes on {listing(solid, 3)} touch nothing."
    names = {geom.name for geom in geoms} - {""}
    pairs = [pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} & names]
    sensors = [sensor for sensor in spec.sensors if {sensor.objname, sensor.refname} & names]
    for element in (*pairs, *sensors, *geoms, *missing.values()):
        spec.delete(element)
    return [note], frozenset(solid)


def _gives_mass(spec: mujoco.MjSpec, geom: mujoco.MjsGeom) -> bool:
    rule = mujoco.mjtInertiaFromGeom(spec.compiler.inertiafromgeom).name
    from_geoms = rule.endswith("TRUE") or (
        rule.endswith("AUTO") and not geom.parent.explicitinertial
    )
    first_group, last_group = spec.compiler.inertiagrouprange
    weighs = geom.mass > 0 or (geom.mass != 0 and geom.density > 0)  # An unset mass is NaN.
    body = geom.parent
    while body is not None and not body.joints:
        body = body.parent
    return from_geoms and weighs and first_group <= geom.group <= last_group and body is not None


def drop_missing_textures(spec: mujoco.MjSpec, folders: Sequence[Path]) -> list[str]:
    """Delete the missing textures from a spec, and return the warnings."""
    missing = [
        texture
        for texture in spec.textures
        if any(
            file and not _exists(spec, folders, texture.compiler.texturedir, file)
            for file in (texture.file, *texture.cubefiles)
        )
    ]
    names = [texture.name or Path(texture.file).stem for texture in missing]
    for material in spec.materials if missing else []:
        material.textures = ["" if name in names else name for name in material.textures]
    for texture in missing:
        spec.delete(texture)
    return [f"Left out missing textures: {listing(names, 3)}."] if missing else []

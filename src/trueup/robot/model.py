"""Loading a user's MJCF or URDF into MuJoCo."""

import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.parallel import SentOnce
from trueup.robot.mechanics import filed_mechanics
from trueup.robot.model_files import ModelFiles, absolute, read_xml
from trueup.robot.xml_text import XmlText

_MESH_SUFFIXES = (".stl", ".obj", ".msh")
_WEIGHTLESS = re.compile(r"inertia of moving bodies.*Element name '(.+)', id")
_compiler, _hushing = threading.RLock(), threading.Lock()
_hushed: list[Any] = []
"""MuJoCo's log settings from before, once for each caller that is inside `quiet_mujoco`."""


@dataclass(frozen=True, eq=False)
class Model(SentOnce):
    """A model as its file describes it. Copy `spec` before editing it."""

    path: Path
    spec: mujoco.MjSpec
    compiled: mujoco.MjModel
    converted: str | None
    """The MJCF made from a URDF."""
    warnings: tuple[str, ...]
    texts: tuple[str, ...] = field(default=(), repr=False)
    """Of its MJCF files, when they were read."""
    edits: tuple[Callable[[mujoco.MjSpec], None], ...] = ()
    """What has been done to `spec` since it was read."""

    def edited(self, edit: Callable[[mujoco.MjSpec], None]) -> "Model":
        with compiling(self.path):
            edit(spec := self.spec.copy())
            return replace(self, spec=spec, compiled=spec.compile(), edits=(*self.edits, edit))

    def __reduce__(self) -> tuple[Any, ...]:
        """A spec cannot be pickled, and its own XML is rounded, so the files travel instead."""
        now = self.files()
        if self.converted is None and _texts(now) != self.texts:
            raise TrueupError(f"{self.path}: has changed since it was loaded. Load it again.")
        with tempfile.TemporaryDirectory() as folder:
            main = now.write(Path(folder)).relative_to(folder)
            paths = filter(Path.is_file, Path(folder).rglob("*"))
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        return _unpack, (files, main.as_posix(), self.path, self.edits)

    @cached_property
    def mechanics(self) -> dict[str, float]:
        """Its own values of the parameters in `catalog.MECHANICS`."""
        return filed_mechanics(self.compiled)

    def files(self) -> ModelFiles:
        """A fresh, editable view of the MJCF text."""
        if self.converted is None:
            return ModelFiles(self.path)
        return ModelFiles(self.path.with_suffix(".xml"), self.converted)


@contextmanager
def quiet_mujoco() -> Iterator[None]:
    """Keep MuJoCo's warnings off the terminal, and MUJOCO_LOG.TXT out of the user's folder."""
    with _hushing:
        _hushed.append(_hushed[0] if _hushed else mujoco.MjLogConfig.get())
        if len(_hushed) == 1:
            quiet = mujoco.MjLogConfig.get()
            quiet.logto_console = quiet.logto_file = False
            quiet.set()
    try:
        yield
    finally:
        with _hushing:
            previous = _hushed.pop()
            if not _hushed:
                previous.set()


@contextmanager
def compiling(path: Path) -> Iterator[None]:
    """Turn MuJoCo's parse and compile errors into ours."""
    try:
        with _compiler, quiet_mujoco(), warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeDecodeError as error:
        raise TrueupError(f"{path}: holds a name that is not UTF-8. Save it as UTF-8.") from error
    except (ValueError, mujoco.FatalError) as error:
        reason = "; ".join(line.strip() for line in str(error).splitlines() if line.strip())
        if weightless := _WEIGHTLESS.search(reason):
            raise TrueupError(
                f"{path}: body '{weightless[1]}' moves, but its mass or inertia is zero. Give it "
                "an <inertial> with a mass and three moments above zero; rough ones will do."
            ) from error
        raise TrueupError(f"{path}: MuJoCo cannot compile this model. {reason}") from error


def load_model(path: Path) -> Model:
    """Load and compile a model, doing without missing meshes that its masses do not need."""
    text = read_xml(path)
    document = XmlText(text, str(path))
    converted, texts = None, tuple[str, ...]()
    with compiling(path):
        if document.root.tag == "robot":
            converted, notes = _convert_urdf(path, text, document)
            spec = mujoco.MjSpec.from_string(converted)
        elif document.root.tag == "mujoco":
            # Its limits and messages come before MuJoCo's.
            files = ModelFiles(path)
            folders, texts = [model.parent for model in files.models], _texts(files)
            spec = _parse_mjcf(absolute(path), text)
            notes = _drop_missing_meshes(path, spec, folders)
            notes += _drop_missing_textures(spec, folders)
        else:
            raise TrueupError(f"{path}: <{document.root.tag}> begins neither an MJCF nor a URDF.")
        spec.compiler.fusestatic = False
        compiled = spec.compile()
        compiled.names.decode()  # Fails here, and not wherever a name is first used.
        return Model(absolute(path), spec, compiled, converted, tuple(notes), texts)


def _texts(files: ModelFiles) -> tuple[str, ...]:
    return tuple(document.render() for document in files.documents.values())


def _unpack(
    files: dict[str, bytes], main: str, path: Path, edits: Sequence[Callable[[mujoco.MjSpec], None]]
) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        model = replace(load_model(Path(folder, main)), path=path)
    # Each compilation reads the meshes again, now from memory.
    model.spec.assets = {Path(folder, name).as_posix(): data for name, data in files.items()}
    for edit in edits:
        model = model.edited(edit)
    return model


def home_key(model: mujoco.MjModel) -> Floats:
    """The `qpos` of the keyframe called home, or else of the first, or else the model's zero."""
    if not model.nkey:
        return model.qpos0.copy()
    return model.key_qpos[max(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home"), 0)].copy()


def inertia_text(numbers: ArrayLike) -> str:
    """A `diaginertia` or `fullinertia`.

    A thin part is on the edge of the triangle inequality, where rounding could tip it over.
    """
    numbers = np.array(numbers, dtype=float)
    tensor = np.diag(numbers[:3])
    tensor[[1, 2, 2], [0, 0, 1]] = numbers[3:] if len(numbers) > 3 else 0
    least, middle, greatest = np.linalg.eigvalsh(tensor)
    lack = greatest * (1 + 1e-9) - least - middle
    if 0 < lack < 1e-4 * greatest:
        numbers[:3] += lack
    return " ".join(f"{number + 0.0:.12g}" for number in numbers)


def _parse_mjcf(path: Path, text: str) -> mujoco.MjSpec:
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    # MjSpec picks its parser by the suffix.
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, {alias: text.encode(errors="surrogateescape")})


def _convert_urdf(path: Path, text: str, document: XmlText) -> tuple[str, list[str]]:
    if any(element.tag.startswith("xacro:") for element in document.elements):
        raise TrueupError(f"{path}: holds xacro macros. Expand it first: xacro FILE > robot.urdf")
    spec = mujoco.MjSpec.from_string(text.encode(errors="surrogateescape"))
    spec.compiler.fusestatic = False
    for mesh in spec.meshes:
        mesh.file = str(_find_urdf_mesh(absolute(path).parent, spec.meshdir, mesh.file))
    spec.meshdir, spec.strippath = "", False
    notes = _drop_missing_meshes(path, spec, [path.parent])
    if any(element.tag == "mimic" for element in document.elements) and not spec.equalities:
        notes.append(f"{path.name}: MuJoCo ignores <mimic>, so those joints move on their own.")
    spec.compile()
    converted = XmlText(spec.to_xml(), str(path))
    for element in converted.elements:
        if moments := element.attributes.get("diaginertia"):
            converted.set(element, {"diaginertia": inertia_text(moments.split())})
    return converted.render(), notes


def _find_urdf_mesh(folder: Path, meshdir: str, name: str) -> Path:
    """A `package://` path is sought from the URDF's folder upwards, as ROS is not there to ask."""
    scheme, _, rest = name.replace("\\", "/").rpartition("://")
    candidates = [folder / meshdir / rest, folder / meshdir / Path(rest).name]
    if scheme == "package":
        tails = (rest, rest.partition("/")[2])
        candidates += [parent / tail for parent in (folder, *folder.parents) for tail in tails]
    return absolute(next((path for path in candidates if path.is_file()), candidates[0]))


def _exists(spec: mujoco.MjSpec, folders: Sequence[Path], subfolder: str, file: str) -> bool:
    """The spec does not tell which attached model an asset came with, so each folder is tried."""
    name = Path(file).name if spec.strippath else file
    return any(absolute(folder / subfolder / name).is_file() for folder in folders)


def _drop_missing_meshes(path: Path, spec: mujoco.MjSpec, folders: Sequence[Path]) -> list[str]:
    missing = {
        mesh.name or Path(mesh.file).stem: mesh
        for mesh in spec.meshes
        if mesh.file
        and not (
            mesh.file.lower().endswith(_MESH_SUFFIXES)
            and _exists(spec, folders, mesh.compiler.meshdir, mesh.file)
        )
    }
    if not missing:
        return []
    geoms = [geom for geom in spec.geoms if geom.meshname in missing]
    for geom in geoms:
        if _gives_mass(spec, geom):
            raise TrueupError(
                f"{path}: the mass of body '{geom.parent.name}' comes from the mesh "
                f"{missing[geom.meshname].file}, which is missing or not STL, OBJ or MSH. Supply "
                "the mesh, or give the body an <inertial>."
            )
    solid = sorted({geom.parent.name for geom in geoms if geom.contype or geom.conaffinity})
    note = (
        f"{path.name}: left out {len(missing)} meshes that are missing or not STL, OBJ or MSH "
        f"({listing((Path(mesh.file).name for mesh in missing.values()), 3)})."
    )
    if solid:
        note += f" Their shapes on {listing(solid, 3)} touch nothing."
    names = {geom.name for geom in geoms} - {""}
    pairs = [pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} & names]
    sensors = [sensor for sensor in spec.sensors if {sensor.objname, sensor.refname} & names]
    for element in (*pairs, *sensors, *geoms, *missing.values()):
        spec.delete(element)
    return [note]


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


def _drop_missing_textures(spec: mujoco.MjSpec, folders: Sequence[Path]) -> list[str]:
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

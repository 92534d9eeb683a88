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

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.parallel.broadcast import Broadcast
from trueup.robot.mjcf.assets import drop_missing_meshes, drop_missing_textures
from trueup.robot.mjcf.mechanics import read_mechanics
from trueup.robot.mjcf.model_files import ModelFiles, absolute, read_xml
from trueup.robot.mjcf.urdf import convert_urdf
from trueup.robot.mjcf.xml_text import XmlText

_WEIGHTLESS = re.compile(r"inertia of moving bodies.*Element name '(.+)', id")
_IMPOSSIBLE = re.compile(r"inertia must (?:satisfy|have positive).*Element name '(.*)', id")
_compiler_lock, _log_lock = threading.RLock(), threading.Lock()
_saved_log_configs: list[Any] = []
"""MuJoCo's earlier log settings, once for each caller that is inside `quiet_mujoco`."""


@dataclass(frozen=True, eq=False)
class Model(Broadcast):
    """A model as its file describes it. Copy `spec` before editing it."""

    path: Path
    spec: mujoco.MjSpec
    compiled: mujoco.MjModel
    converted: str | None
    """The MJCF text that was made from a URDF, or None for an MJCF."""
    warnings: tuple[str, ...]
    texts: tuple[str, ...] = field(default=(), repr=False)
    """The text of its MJCF files when they were read."""
    edits: tuple[Callable[[mujoco.MjSpec], None], ...] = ()
    """The edits that were applied to `spec` since it was read."""
    lost_shapes: frozenset[str] = frozenset()
    """The bodies that lack a collision shape, as its mesh could not be read."""
    loop_joints: frozenset[str] = frozenset()
    """The joints on closed loops that the model leaves open."""

    def edited(self, edit: Callable[[mujoco.MjSpec], None]) -> "Model":
        """Return a copy whose spec is changed by `edit` and compiled again."""
        with compiling(self.path):
            edit(spec := self.spec.copy())
            return replace(self, spec=spec, compiled=spec.compile(), edits=(*self.edits, edit))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model as its files, since a spec cannot be pickled and its XML is rounded."""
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
        """The model's own values of the parameters in `catalog.MECHANICS`."""
        return read_mechanics(self.compiled)

    def files(self) -> ModelFiles:
        """Return a fresh, editable view of the MJCF text."""
        if self.converted is None:
            return ModelFiles(self.path)
        return ModelFiles(self.path.with_suffix(".xml"), self.converted)


@contextmanager
def quiet_mujoco() -> Iterator[None]:
    """Keep MuJoCo's warnings off the terminal, and MUJOCO_LOG.TXT out of the user's folder."""
    with _log_lock:
        _saved_log_configs.append(
            _saved_log_configs[0] if _saved_log_configs else mujoco.MjLogConfig.get()
        )
        if len(_saved_log_configs) == 1:
            quiet = mujoco.MjLogConfig.get()
            quiet.logto_console = quiet.logto_file = False
            quiet.set()
    try:
        yield
    finally:
        with _log_lock:
            previous = _saved_log_configs.pop()
            if not _saved_log_configs:
                previous.set()


@contextmanager
def compiling(path: Path) -> Iterator[None]:
    """Turn MuJoCo's parse and compile errors into a TrueupError that names the file."""
    try:
        with _compiler_lock, quiet_mujoco(), warnings.catch_warnings(action="ignore"):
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
        if impossible := _IMPOSSIBLE.search(reason):
            raise TrueupError(
                f"{path}: no real body has the inertia of '{impossible[1]}'. Correct its "
                "<inertial>: each principal moment is above zero, and at most the sum of the "
                "other two."
            ) from error
        raise TrueupError(f"{path}: MuJoCo cannot compile this model. {reason}") from error


def load_model(path: Path) -> Model:
    """Load and compile a model, doing without missing meshes that its masses do not need."""
    text = read_xml(path)
    document = XmlText(text, str(path))
    converted, texts, loop_joints = None, tuple[str, ...](), frozenset[str]()
    with compiling(path):
        if document.root.tag == "robot":
            urdf = convert_urdf(path, document)
            converted, notes = urdf.text, urdf.warnings
            lost_shapes, loop_joints = urdf.lost_shapes, urdf.loop_joints
            spec = mujoco.MjSpec.from_string(converted)
        elif document.root.tag == "mujoco":
            # Reading the files first puts our limits and messages before MuJoCo's.
            files = ModelFiles(path)
            folders, texts = [model.parent for model in files.models], _texts(files)
            spec = _parse_mjcf(absolute(path), text)
            notes, lost_shapes = drop_missing_meshes(path, spec, folders)
            notes += drop_missing_textures(spec, folders)
        else:
            raise TrueupError(f"{path}: <{document.root.tag}> begins neither an MJCF nor a URDF.")
        spec.compiler.fusestatic = False
        compiled = spec.compile()
        compiled.names.decode()  # Fails here, and not wherever a name is first used.
        return Model(
            absolute(path),
            spec,
            compiled,
            converted,
            tuple(notes),
            texts,
            lost_shapes=lost_shapes,
            loop_joints=loop_joints,
        )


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
    """Return the `qpos` of the keyframe called home, or else of the first, or else `qpos0`."""
    if not model.nkey:
        return model.qpos0.copy()
    return model.key_qpos[max(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home"), 0)].copy()


def _parse_mjcf(path: Path, text: str) -> mujoco.MjSpec:
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    # MjSpec picks its parser by the suffix.
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, {alias: text.encode(errors="surrogateescape")})

"""Reading frames from real cameras through ffmpeg."""

from __future__ import annotations

import re
import subprocess
import tempfile
import threading
import time
from collections import deque
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING

from trueup.errors import TrueupError, suggestion
from trueup.hardware.recording.subscribers import printable

if TYPE_CHECKING:
    from trueup.robot.robot import Robot

NO_VIDEO = "pictures need the video extra. In trueup's clone: pip install '.[video]'"
_FIRST_FRAME, _SILENCE = 10.0, 2.0
"""How long a healthy camera may take to start, and may then pause, in [s]."""
_MAX_QUEUED = 300
# `select` passes a frame on at once, where the `fps` filter would hold it until the next.
_FILTERS = "select='isnan(prev_selected_t)+gte(t-prev_selected_t,0.06)',scale='min(640,iw)':-2"
_OUTPUT = "-an -fps_mode passthrough -threads 1 -pix_fmt yuvj420p -q:v 5 -flush_packets 1 -f mpjpeg"


def sources(robot: Robot) -> dict[str, Path]:
    """Return the video source of each camera that has one, by name."""
    cameras = robot.config.cameras.items()
    return {name: robot.folder / camera.source for name, camera in cameras if camera.source}


def check(robot: Robot, name: str) -> str | None:
    """Return why a camera gives no frame, as text to follow "camera NAME: ", or else None."""
    if name not in robot.config.cameras:
        raise TrueupError(f"No camera '{name}'. {suggestion(name, robot.config.cameras)}")
    if name not in sources(robot):
        return f"it has no `source`. Name its video device under [cameras.{name}] in robot.toml."
    try:
        camera = Camera(sources(robot)[name])
    except TrueupError as error:
        return str(error)
    try:
        camera.answered.wait(_FIRST_FRAME)
    finally:
        fault = camera.close()
    return None if camera.frames else fault


class Camera:
    """A V4L2 device, or a video file played in real time, which is read until `close`."""

    def __init__(self, source: Path) -> None:
        self.frames: deque[tuple[float, bytes]] = deque()
        """The unread frames, each as its time.monotonic() on arrival and a JPEG."""
        self.answered = threading.Event()
        """It is set by the first frame, or by a failure."""
        self._label, self._dropped = printable(str(source)), 0
        self._latest: float | None = None
        try:
            command = self._command(source)
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._errors
            )
        except (OSError, RuntimeError) as error:
            raise TrueupError(f"{self._label} cannot be read ({error}).") from error
        self._reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        self._reader.start()

    def close(self) -> str | None:
        """Stop reading, and return a description of any failure."""
        ended, now = not self._reader.is_alive(), time.monotonic()
        self._process.kill()
        self._process.wait()
        self._reader.join()
        with self._errors as errors:
            errors.seek(0)
            first = errors.readline(300).decode(errors="replace").strip()
        reason = f" ({printable(re.sub(r'^.*? @ .*?] ', '', first))})" if first else ""
        if self._latest is None:
            return f"{self._label} gave no frame{reason}. Is it a camera, and not in use?"
        if ended or now - self._latest > _SILENCE:
            silence = now - self._latest
            return f"{self._label} gave no frame in the last {silence:.1f} s{reason}."
        if self._dropped:
            return f"{self._dropped} frames were dropped, as they were not written in time."
        return None

    def _command(self, source: Path) -> list[str]:
        if not find_spec("imageio_ffmpeg"):
            raise TrueupError(NO_VIDEO)
        from imageio_ffmpeg import get_ffmpeg_exe  # type: ignore[import-untyped]

        if source.is_char_device():
            # Frames that were buffered while probing would get late stamps.
            reading = ["-f", "v4l2", "-fflags", "nobuffer", "-i", str(source)]
        elif source.is_file():
            reading = ["-re", "-protocol_whitelist", "file", "-i", f"file:{source}"]
        else:
            raise TrueupError(f"{self._label} is no video device or file. Check `source`.")
        quiet = ["-nostdin", "-loglevel", "error", "-threads", "1"]
        return [get_ffmpeg_exe(), *quiet, *reading, "-vf", _FILTERS, *_OUTPUT.split(), "pipe:"]

    def _read(self, stream: IO[bytes]) -> None:
        """Parse the stream, whose parts are header lines, an empty line and a JPEG."""
        with stream:
            for line in stream:
                if not line.lower().startswith(b"content-length:") or not stream.readline():
                    continue
                now, size = time.monotonic(), int(line.partition(b":")[2])
                if len(jpeg := stream.read(size)) < size:
                    break
                if len(self.frames) < _MAX_QUEUED:
                    self.frames.append((now, jpeg))
                else:
                    self._dropped += 1
                self._latest = now
                self.answered.set()
        self.answered.set()

"""The base class of emulated devices that run in their own thread."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class EmulatorThread(ABC):
    """A device that runs while it is entered. An exception unplugs it, and is raised on exit."""

    silent = False
    """While it is set, the device neither receives nor sends."""
    corrupt = False
    """While it is set, the device's messages are truncated."""

    def __enter__(self) -> Self:
        self._unplugged = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._connect()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()
        if self._failure is not None:
            raise self._failure

    def unplug(self) -> None:
        """Disconnect the device, so that the driver's calls fail."""
        self._unplugged.set()
        self._thread.join()

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _serve(self) -> None:
        """Handle whatever is due, waiting a few milliseconds at most."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _run(self) -> None:
        try:
            while not self._unplugged.is_set():
                self._serve()
        except Exception as error:
            self._failure = error
        finally:
            self._disconnect()

"""An emulated device that a thread of its own keeps going."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class EmulatorThread(ABC):
    """It runs while the context lasts. An exception unplugs it, and is raised on leaving."""

    silent = False
    """While set, it neither hears nor speaks."""
    corrupt = False
    """While set, what it sends is cut short."""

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
        """From now on the driver's calls fail."""
        self._unplugged.set()
        self._thread.join()

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _serve(self) -> None:
        """Do what is due, after waiting a few milliseconds at the most."""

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

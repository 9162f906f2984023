"""A model that another process keeps warm, with the same methods as one in this process. It imports no torch."""

import hashlib
import os
import platform
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from agent.core.errors import EXTRAS, AgentError, Cancelled
from agent.core.monitor import Monitor
from agent.engine.link import PACKAGE, TUNING, Ended, Link, ask_each, link_or_start, log_of, logged
from agent.events import Progress

_started_early: dict[str, Link] = {}  # each holds a process until one of its kind is opened, whichever that is
_holds: "WeakKeyDictionary[Remote, Link]" = WeakKeyDictionary()


class Remote:
    """Stands for `maker(name, folder, monitor, **options)`. A method that takes a monitor must be given it by name."""

    def __init__(
        self, sockets: Path, marks: Path, idle_seconds: float, maker: str, name: str, options: dict[str, Any]
    ) -> None:
        """The process forgets every text that it was given when the folder `marks` is deleted."""
        self._idle_seconds, self._name, self._options = idle_seconds, name, options
        self._kind = maker.partition(":")[2]
        self._address = sockets / f"{self._kind}-{_identity(name, options)}.socket"
        self._link_or_start = partial(link_or_start, self._address, marks / self._address.stem, maker, name)
        self._opening = threading.Lock()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def start(self) -> None:
        """Only starts the process, which imports torch while this one imports the rest."""
        _started_early[self._kind] = link = self._link_or_start()
        link.send("hold", self._idle_seconds)

    def open(self, monitor: Monitor) -> None:
        """Have the model loaded, and kept until `release`. After its process has ended, this starts another."""
        with self._opening:
            if (hold := _holds.get(self)) and hold.is_open():
                return
            hold, is_loaded = self._hold(monitor)
            if early := _started_early.pop(self._kind, None):
                early.close()
            try:
                if not is_loaded:
                    self._load(monitor)
            except BaseException:
                hold.close()
                raise
            _holds[self] = hold
        for line in logged(self._address):
            monitor.warn_once(line)

    def release(self) -> None:
        """The KV caches stay, for the next command."""
        if hold := _holds.pop(self, None):
            hold.close()

    def _hold(self, monitor: Monitor) -> tuple[Link, bool]:
        for _ in range(2):  # the first may find one that is just ending
            with suppress(Ended):
                link = self._link_or_start()
                return link, link.ask(monitor, "hold", self._idle_seconds)
        raise ChildProcessError(f"its process doesn't start. See {log_of(self._address)}")

    def _load(self, monitor: Monitor) -> None:
        from agent.engine.download import model_folder

        folder = model_folder(self._name, monitor).absolute()  # here, so that the process needs no token or proxy
        monitor.emit(Progress("Starting torch"))
        ours = [self._address, *(each._address for each in _holds)]
        with suppress(AgentError):  # one that is slow to answer still reads the request later
            ask_each(self._address.parent, "retire", self._kind, but=ours)
        with closing(Link(self._address)) as link:
            link.ask(monitor, "load", folder, self._options)

    def _call(self, method: str, *arguments: Any, **named: Any) -> Any:
        monitor = named.get("monitor") or Monitor()
        self.open(monitor)
        link = Link(self._address)
        if "monitor" in named:
            named["monitor"] = None  # the process puts in its own
        is_generator, result = link.ask(monitor, "call", method, arguments, named)
        return _items(link, monitor) if is_generator else result


def _items(link: Link, monitor: Monitor) -> Generator[Any]:
    """Each is made only when it is asked for, so no pass is spent on tokens after a stop."""
    with closing(link):
        try:
            while (item := link.ask(monitor, "next_item")) is not None:
                yield item
        except GeneratorExit:
            with suppress(AgentError, Cancelled):
                link.ask(monitor, "close_stream")  # so that its KV cache is free for the next call


def _identity(name: str, options: dict[str, Any]) -> str:
    """Changes with the code, the installed packages, the options, and the files of a model that is a folder."""
    # To install, upgrade or remove any package is to change the folder that holds them all.
    installed = {Path(spec.origin).parents[1] for spec in map(find_spec, EXTRAS["local"]) if spec and spec.origin}
    own_files = Path(name).glob("*") if Path(name).is_absolute() else []
    files = filter(Path.is_file, [*PACKAGE.rglob("*.py"), *own_files])
    stamps = [(str(path), path.stat().st_mtime_ns) for path in sorted([*files, *installed])]
    tuning = sorted(item for item in os.environ.items() if TUNING.fullmatch(item[0]))
    described = ascii([platform.node(), sys.prefix, stamps, tuning, name, options])
    return hashlib.sha256(described.encode()).hexdigest()[:12]

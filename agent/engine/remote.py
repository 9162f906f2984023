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
from agent.engine.link import PACKAGE, TUNING, Ended, Link, ask_each, link_or_start, logged
from agent.events import Progress

_started_early: dict[Path, Link] = {}  # each holds its process until a `Remote` does
_holds: "WeakKeyDictionary[Remote, Link]" = WeakKeyDictionary()


class Remote:
    """Stands for `maker(name, folder, monitor, **options)`. A method that takes a monitor must be given it by name."""

    def __init__(self, sockets: Path, idle_seconds: float, maker: str, name: str, options: dict[str, Any]) -> None:
        self._idle_seconds, self._maker, self._name, self._options = idle_seconds, maker, name, options
        self._kind = maker.partition(":")[2]
        self._address = sockets / f"{self._kind}-{_identity(name, options)}.socket"
        self._opening = threading.Lock()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def start(self) -> None:
        """Only starts the process, which imports torch while this one imports the rest."""
        _started_early[self._address] = link = link_or_start(self._address, self._maker)
        link.send("hold", self._name, self._idle_seconds)

    def open(self, monitor: Monitor) -> None:
        """Have the model loaded, and kept until `release`. After its process has ended, this starts another."""
        with self._opening:
            if self in _holds and _holds[self].is_open():
                return
            try:
                hold, is_loaded = self._hold(monitor)
            except Ended:  # it was just ending
                hold, is_loaded = self._hold(monitor)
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
        link = link_or_start(self._address, self._maker)
        is_loaded = link.ask(monitor, "hold", self._name, self._idle_seconds)
        if early := _started_early.pop(self._address, None):
            early.close()
        return link, is_loaded

    def _load(self, monitor: Monitor) -> None:
        from agent.engine.download import model_folder

        folder = model_folder(self._name, monitor).absolute()  # here, so that the process needs no token or proxy
        monitor.emit(Progress("Starting torch"))
        ask_each(self._address.parent, "retire", self._kind, but=[self._address, *(each._address for each in _holds)])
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
    """Changes with the code, the libraries, the options, and the files of a model that is given as a folder."""
    libraries = [Path(spec.origin) for spec in map(find_spec, EXTRAS["local"]) if spec and spec.origin]
    files = sorted([*PACKAGE.rglob("*.py"), *libraries, *(Path(name).glob("*") if Path(name).is_absolute() else [])])
    stamps = [(str(file), file.stat().st_mtime_ns) for file in files if file.is_file()]
    tuning = sorted(item for item in os.environ.items() if TUNING.fullmatch(item[0]))
    described = ascii([platform.node(), sys.prefix, stamps, tuning, name, options])
    return hashlib.sha256(described.encode()).hexdigest()[:12]

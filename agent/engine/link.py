"""Reaching the processes of `host.py`, each by its socket in a folder that is the user's alone."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from filelock import FileLock

from agent.core.errors import AgentError, Cancelled
from agent.core.monitor import POLL_SECONDS, Monitor
from agent.events import Notice

PACKAGE = Path(__file__).resolve().parents[1]
# A process is given these variables and no others, so it holds no key. A change in the first kind replaces it.
TUNING = re.compile(
    "(ATEN|BNB|CUBLAS|CUDA|CUDNN|DNNL|GOMP|HIP|HSA|KMP|MALLOC|MKL|NCCL|OMP|ONEDNN|OPENBLAS|PYTORCH|RAYON|ROCR)_.*|"
    "TOKENIZERS_.*|TORCH.*|TRITON_.*|HF_HOME|HF_HUB_CACHE|USE_HUB_KERNELS"
)
_SYSTEM = re.compile(
    "(DYLD|LD|LC)_.*|PYTHON(DONTWRITEBYTECODE|HOME|NOUSERSITE|USERBASE|UTF8)|"
    "CC|CXX|CONDA_PREFIX|(HF_HUB|TRANSFORMERS)_OFFLINE|HOME|LANG|PATH|TMPDIR|USER|XDG_CACHE_HOME"
)
_LONGEST_ADDRESS = 103  # bytes, on macOS
_PATIENCE_SECONDS = 10


class Ended(AgentError):
    """The process isn't there, or has hung up."""


class Link:
    """A connection. The process stops the work that was asked over it as soon as it closes."""

    def __init__(self, address: Path) -> None:
        self._address = address
        with self._errors(), _shortened(address) as short:
            if address.lstat().st_uid != os.geteuid():  # what it sends is unpickled
                raise PermissionError(f"{address} is another user's")
            self._connection = Client(short)

    def send(self, request: str, *arguments: Any) -> None:
        with self._errors():
            self._connection.send((request, arguments))

    def ask(self, monitor: Monitor, request: str, *arguments: Any) -> Any:
        self.send(request, *arguments)
        while True:
            with self._errors():
                while not self._connection.poll(POLL_SECONDS):
                    monitor.check()
                kind, value = self._connection.recv()
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if isinstance(value, Notice):
                monitor.warn_once(value.text)
            else:
                monitor.emit(value)

    def is_open(self) -> bool:
        """Between requests, the only news can be that the process has gone."""
        return not (self._connection.closed or self._connection.poll())

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError, FileNotFoundError):
            remedy = f"See {log_of(self._address)}." if logged(self._address) else "It was stopped, or memory ran out."
            raise Ended(f"The model's process has ended. {remedy} The next question starts another.") from None


def link_or_start(address: Path, *arguments: str | Path) -> Link:
    """The socket listens before the process starts, so that nobody has to wait for it to be ready."""
    address.parent.mkdir(0o700, parents=True, exist_ok=True)
    address.parent.chmod(0o700)
    if not is_private(address.parent):
        raise PermissionError(f"{address.parent} isn't yours alone")
    with FileLock(address.with_name("starting"), mode=0o600):
        with suppress(Ended):
            return Link(address)
        log = log_of(address)
        for stale in (address, log):
            stale.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, _shortened(address) as short, log.open("ab") as errors:
            listener.bind(short)
            listener.listen()
            command = [sys.executable, "-P", "-m", "agent.engine.host", *map(str, (address, *arguments))]
            streams: dict[str, Any] = {"stdin": listener, "stdout": errors, "stderr": errors}
            process = subprocess.Popen(command, cwd="/", env=_environment(), start_new_session=True, **streams)
            threading.Thread(target=process.wait, daemon=True).start()  # or it would end as a zombie
            return Link(address)


def ask_each(folder: Path, request: str, kind: str = "", but: Collection[Path] = ()) -> list[Any]:
    """The reply of each process there. It is None from one that the request has ended."""
    replies: list[Any] = []
    for address in sorted(set(folder.glob(f"{kind}*.socket")) - set(but)):
        with suppress(Ended, PermissionError), closing(Link(address)) as link:
            patience = threading.Timer(_PATIENCE_SECONDS, (monitor := Monitor()).cancel)
            patience.start()
            try:
                replies.append(link.ask(monitor, request))
            except Ended:
                replies.append(None)
            except Cancelled:
                raise AgentError(f"The process of `agent.engine.host` at {address} doesn't answer. Kill it.") from None
            finally:
                patience.cancel()
    return replies


def log_of(address: Path) -> Path:
    return address.with_suffix(".log")


def logged(address: Path) -> list[str]:
    """What its process has printed, which is only ever warnings and errors."""
    try:
        return log_of(address).read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


def is_private(folder: Path) -> bool:
    """Whoever can reach a socket can have its process unpickle anything."""
    status = folder.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if TUNING.fullmatch(name) or _SYSTEM.fullmatch(name)}
    paths = [Path(path).absolute() for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    if not PACKAGE.parent.name.endswith("-packages"):  # a checkout, which may have been found by the working folder
        paths.insert(0, PACKAGE.parent)
    return kept | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


@contextmanager
def _shortened(address: Path) -> Iterator[str]:
    """A path that is too long for a socket is reached through a link."""
    if len(os.fsencode(address)) <= _LONGEST_ADDRESS:
        yield str(address)
        return
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "to")).symlink_to(address.parent)
        yield str(link / address.name)

"""Bringing a folder's index up to date, by what has changed."""

import os
import time
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from agent.core.monitor import Monitor
from agent.documents.index.database import Index, Indexed
from agent.documents.index.files import File
from agent.documents.index.workers import Worker
from agent.events import Progress

_REPORT_SECONDS = 0.25
_BYTES_FOR_A_WORKER = 2**18  # less is read sooner than another process starts
_LEAST_BYTES = 4096  # what an empty file costs


@dataclass(frozen=True)
class _Job:
    name: str
    path: Path
    version: str
    size: int


def update(index: Index, present: Collection[File], wanted: Collection[File], encoding: str, monitor: Monitor) -> int:
    """How many were read. Each is saved as soon as it is, and one process reads while any other waits."""
    known = index.files()
    index.remove(known.keys() - {file.name for file in present if not file.why_not})
    if not _stale(known, wanted, encoding):
        return 0
    with _turn(index, monitor) if index.path else nullcontext():
        jobs = _stale(index.files(), wanted, encoding)
        _read(index, jobs, encoding, monitor)
    return len(jobs)


def _stale(known: dict[str, Indexed], files: Collection[File], encoding: str) -> list[_Job]:
    jobs = []
    for file in files:
        if file.why_not or not file.path:
            continue
        version, size = "", 0
        with suppress(OSError):  # its reader will say why
            status = file.path.stat()
            # A copy or an archive can bring back a file's old mtime, but not its ctime.
            version, size = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", status.st_size
        before = known.get(file.name)
        if not before or before.version != version or before.encoding not in (None, encoding):
            jobs.append(_Job(file.name, file.path, version, max(size, _LEAST_BYTES)))
    return jobs


@contextmanager
def _turn(index: Index, monitor: Monitor) -> Iterator[None]:
    lock = FileLock(f"{index.path}.lock", mode=0o600)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_REPORT_SECONDS)
        except Timeout:
            monitor.check()
            monitor.emit(Progress("Waiting for another process that is indexing these files"))
    try:
        yield
    finally:
        lock.release()


def _read(index: Index, jobs: list[_Job], encoding: str, monitor: Monitor) -> None:
    if not jobs:
        return
    waiting, done = iter(sorted(jobs, key=lambda job: -job.size)), []  # the largest first, so that all end together
    total = sum(job.size for job in jobs)

    def work(worker: Worker) -> None:
        for job in waiting:  # the threads share it
            index.save(job.name, worker.read(job.path, encoding), job.version, encoding)
            done.append(job.size)

    workers = [Worker() for _ in range(min(_cores(), len(jobs), 1 + total // _BYTES_FOR_A_WORKER))]
    label, started = f"Indexing {len(jobs):,} files" if jobs[1:] else f"Indexing {jobs[0].name}", time.monotonic()
    with ThreadPoolExecutor(len(workers)) as threads, ExitStack() as stopping:
        for worker in workers:
            stopping.callback(worker.stop)
        running = {threads.submit(work, worker) for worker in workers}
        while running:
            ended, running = wait(running, _REPORT_SECONDS, FIRST_EXCEPTION)
            for each in ended:
                each.result()
            monitor.check()
            if running and time.monotonic() - started > 1:
                monitor.emit(Progress(label, sum(done), total))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

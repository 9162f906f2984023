"""The one thread that makes every pass, with as many helpers as there are cores to spare.

torch starts a team for each thread that calls it, and once there are more members than cores, they sleep between
operations, which makes a pass half as long again. A member that shares its core holds up all the others.
All work on a GPU is done here too, because MPS isn't safe to call from several threads.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

T = TypeVar("T")
_SAMPLE_SECONDS = 0.3
_TOLERATED = 0.6  # of a core: others may use that much before a helper makes way
# Not cuDNN's, the default on recent cards: it plans anew for each length, and so for each token.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class SpareCores:
    def __init__(self, most: int) -> None:
        self._most = self._spare = most
        self._cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
        self.start_afresh()

    def start_afresh(self) -> None:
        self._since = time.monotonic(), self._used_by_others()

    def count(self) -> int:
        if (seconds := time.monotonic() - self._since[0]) >= _SAMPLE_SECONDS:
            used = self._used_by_others()
            spare = len(self._cores) - (used - self._since[1]) / seconds
            self._spare = max(1, min(self._most, int(spare + _TOLERATED)))
            self._since = time.monotonic(), used
        return self._spare

    def _used_by_others(self) -> float:
        """Processor seconds. Processes that are nice make way themselves."""
        times = [each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in self._cores]
        return float(sum(each.user + each.system for each in times)) - time.process_time()


def submit(job: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    _jobs(os.getpid()).put((job, future))
    return future


def on_device(device: torch.device, job: Callable[[], T]) -> T:
    """For work other than a pass. On a CPU it needn't wait its turn."""
    return job() if device.type == "cpu" else submit(job).result()


@cache
def _jobs(process: int) -> SimpleQueue[tuple[Callable[[], Any], Future[Any]]]:
    """Not an executor, whose idle thread a command would have to wait for as it ends."""
    jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()

    def do(cores: SpareCores, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            if (spare := cores.count()) != torch.get_num_threads():
                torch.set_num_threads(spare)
            with torch.inference_mode(), sdpa_kernel(ATTENTION_KERNELS):
                result = job()
            future.set_result(result)
        except BaseException as error:
            future.set_exception(error)

    def work(cores: SpareCores) -> None:
        while True:
            idle_since, waiting = time.monotonic(), jobs.get()
            if time.monotonic() - idle_since > _SAMPLE_SECONDS:  # what ran meanwhile was a command's start, or a tool
                cores.start_afresh()
            do(cores, *waiting)
            del waiting  # or it would keep a model or a KV cache until the next job

    threading.Thread(target=work, args=[SpareCores(torch.get_num_threads())], name="agent network", daemon=True).start()
    # After Ctrl-C a pass may still be running, and torch aborts if the interpreter ends under it.
    atexit.register(lambda: os.getpid() == process and submit(lambda: None).result())
    return jobs

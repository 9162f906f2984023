"""Several replies that are written at once."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import torch

from agent.core.errors import Cancelled
from agent.core.monitor import Monitor
from agent.engine.decode import propose
from agent.engine.disk import TensorCache
from agent.engine.network import Network
from agent.engine.packed import PackedNetwork
from agent.engine.reader import Readers
from agent.engine.threads import SpareCores
from tests.engine.support import network


@pytest.fixture
def packed(monkeypatch):
    monkeypatch.setattr("agent.engine.network._WAIT_FOR_OTHERS", 10)  # so that a busy machine changes nothing
    return PackedNetwork(network("mistral"), "", torch.float32, torch.float32)


def write_at_once(readers, prompts, monitors):
    started = threading.Barrier(len(prompts))

    def write(prompt, monitor):
        tokens = list(prompt)
        with readers.lend("main", prompt) as reader:
            started.wait()
            for _ in range(20):
                tokens.append(int(reader.logits(tokens, 1, monitor).argmax()))
        return tokens

    with ThreadPoolExecutor(len(prompts)) as pool:
        return [pool.submit(write, *pair) for pair in zip(prompts, monitors, strict=True)]


def generated(prompt):
    options = {"do_sample": False, "max_new_tokens": 20, "eos_token_id": None}
    return network("mistral").generate(torch.tensor([prompt]), **options)[0].tolist()


@pytest.mark.parametrize("shared", [True, False])
def test_each_is_what_it_would_be_alone_and_they_share_their_passes(shared, packed, tmp_path):
    chosen, passes = packed if shared else Network(network("mistral"), ""), []
    chosen.module.register_forward_hook(lambda *_: passes.append(1))
    prompts = [list(range(start, start + length)) for start, length in [(1, 3), (5, 50), (60, 1), (70, 120)]]
    replies = write_at_once(Readers(chosen, TensorCache(tmp_path, 0)), prompts, [Monitor()] * 4)
    assert [reply.result() for reply in replies] == list(map(generated, prompts))
    assert len(passes) == (20 if shared else 80)


def test_a_fixed_part_that_several_begin_with_is_read_once(tmp_path):
    chosen, passes, prompt = Network(network("llama"), ""), [], list(range(60))
    chosen.module.register_forward_hook(lambda *_: passes.append(1))
    readers, started = Readers(chosen, TensorCache(tmp_path, 2**30)), threading.Barrier(4)

    def begin(_):
        with readers.lend("main", prompt) as reader:
            started.wait()
            reader.start_with(prompt, [50], Monitor())
            return reader.kv.tokens

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(begin, range(4))) == [prompt[:50]] * 4
    assert len(passes) == 1


def test_a_shared_pass_takes_shorter_drafts():
    weak, strong = [1, 2, 3, 4, 5, 1], [1, 2, 3, 4, 5, 1, 2, 3]
    assert propose(weak, is_crowded=False) == [2, 3, 4]
    assert propose(weak, is_crowded=True) == [2]
    assert propose(strong, is_crowded=True) == [4, 5, 1]


def test_one_that_is_cancelled_leaves_the_other_whole(packed, tmp_path):
    monitors = [Monitor(), Monitor()]
    packed.module.register_forward_hook(lambda *_: monitors[0].cancel())
    cancelled, whole = write_at_once(Readers(packed, TensorCache(tmp_path, 0)), [[1, 2], [3, 4]], monitors)
    assert isinstance(cancelled.exception(), Cancelled)
    assert whole.result() == generated([3, 4])


def test_a_conversation_gets_its_cache_back_and_a_new_one_takes_the_stalest(tmp_path):
    readers = Readers(Network(network("llama"), ""), TensorCache(tmp_path, 0))
    first, second, third = ([0] * 40 + [n] * 50 for n in (1, 2, 3))

    def used_for(prompt):
        with readers.lend("main", prompt, fixed=40) as reader:
            reader.logits(prompt, 1, Monitor())
        return reader

    assert used_for(first) is used_for(second)  # one at a time needs only one
    with ExitStack() as stack:
        for kind in ("route", "notes"):
            stack.enter_context(readers.lend(kind, []))
    of_first, of_second = used_for(first), used_for([*second, 9])
    assert of_first is not of_second
    assert used_for([*first, 9]) is of_first
    assert used_for(third) is of_second


def test_a_program_that_ends_during_a_pass_waits_for_it():
    program = "import time; from agent.engine.threads import submit; submit(lambda: print(time.sleep(0.5)))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b"None"


def test_helpers_make_way_for_other_processes_and_come_back(monkeypatch):
    clock = SimpleNamespace(now=0.0, ours=0.0, others=0.0)
    ticks = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: clock.ours)
    monkeypatch.setattr("agent.engine.threads.time", ticks)
    monkeypatch.setattr("os.sched_getaffinity", lambda process: {0, 1, 2, 3}, raising=False)

    def cpu_times(percpu):
        elsewhere = SimpleNamespace(user=clock.now, system=0)  # a core that this process may not use
        return [*[SimpleNamespace(user=clock.ours / 4, system=clock.others / 4)] * 4, elsewhere]

    monkeypatch.setattr("psutil.cpu_times", cpu_times)
    cores, counts = SpareCores(4), []
    for ours, others in [(4, 0), (3.8, 0.2), (3.2, 0.8), (0.5, 3.5), (1, 0)]:
        clock.now, clock.ours, clock.others = clock.now + 1, clock.ours + ours, clock.others + others
        counts.append(cores.count())
    assert counts == [4, 4, 3, 1, 4]

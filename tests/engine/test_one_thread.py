"""The thread that does all of a GPU's work."""

import threading

import torch

from agent.core.monitor import Monitor
from agent.engine.disk import TensorCache
from agent.engine.embedder import LocalEmbedder
from agent.engine.hardware import moved
from agent.engine.kv import KVCache
from agent.engine.network import Network, Part
from agent.engine.reader import Reader
from tests.engine.support import network, saved


def test_a_pass_leaves_out_cudnn_attention_and_the_rest_of_the_program_keeps_it():
    module, enabled = network("llama"), []
    module.register_forward_hook(lambda *_: enabled.append(torch.backends.cuda.cudnn_sdp_enabled()))
    plain = Network(module, "")
    plain.read(Part(plain.new_cache(), [1], 1))
    assert enabled == [False]
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_all_that_touches_mps_is_on_one_thread(tmp_path, monkeypatch):
    """The tensors stay on the CPU: only the engine is told otherwise."""
    seen, mps, module = {}, torch.device("mps"), network("lfm2")

    def watch(owner, name, function=None):
        function = function or getattr(owner, name)

        def watched(*arguments, **options):
            seen.setdefault(name, set()).add(threading.current_thread().name)
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    embedder = LocalEmbedder(saved(network("llama"), tmp_path), tmp_path, Monitor(), "cpu")
    plain = Network(module, "")
    reader = Reader(plain, TensorCache(tmp_path, 0))
    plain.device = embedder._device = mps
    watch(plain, "run", Network(module, "").run)
    watch(KVCache, "snapshot")
    watch(KVCache, "rewind")
    watch(module, "to", lambda device: module)
    watch(embedder._encoder, "forward")
    monkeypatch.setattr("transformers.BatchEncoding.to", lambda batch, device: batch)
    moved(module, mps)
    embedder.embed(["Hi"], is_query=True)
    for tokens in ([1, 2, 3], [1, 2, 3, 4, 5], [1, 2, 3, 6]):
        reader.logits(tokens, 1, Monitor())
    assert seen == {name: {"agent network"} for name in ("to", "forward", "run", "snapshot", "rewind")}

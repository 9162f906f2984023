"""Networks with random weights, so that a machine with a GPU needs no download to run these."""

import json
import random
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest
import torch

from agent import Agent
from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.engine.compiled import CompiledNetwork
from agent.engine.decode import Decoding, decode
from agent.engine.disk import TensorCache
from agent.engine.network import Network
from agent.engine.packed import MODEL_TYPES, PackedNetwork
from agent.engine.reader import Reader
from tests.engine.support import ARCHITECTURES, load, needs_gpu, network, saved, worst_error


@pytest.mark.parametrize(("device", "tolerance"), [("cpu", 1e-4), pytest.param("cuda", 1e-3, marks=needs_gpu)])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_cache_scores_as_the_network_does(name, device, tolerance, tmp_path):
    module = network(name).to(device, torch.float32)
    assert worst_error(Reader(Network(module, ""), TensorCache(tmp_path, 0)), module) < tolerance


@pytest.mark.parametrize("name", sorted(MODEL_TYPES))
def test_so_does_a_packed_pass(name, tmp_path):
    packed = PackedNetwork(network(name), "", torch.float32, torch.float32)
    assert worst_error(Reader(packed, TensorCache(tmp_path, 0)), network(name)) < 1e-4


@pytest.mark.parametrize("native", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", ["mistral", "smollm3"])
def test_a_cache_in_bf16_scores_nearly_so_whatever_the_cpu_multiplies_in(name, native, tmp_path):
    reader = Reader(PackedNetwork(network(name), "", torch.bfloat16, native), TensorCache(tmp_path, 0))
    assert worst_error(reader, network(name)) < 0.02
    assert reader.kv.cache.layers[0].keys.dtype == torch.bfloat16


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_so_does_a_compiled_pass_and_it_is_compiled_once_for_each_width(device, tmp_path, monkeypatch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    if device == "cpu":  # the real backend needs a C++ compiler, and a minute
        monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    module = network("mistral").to(device)
    compiled = CompiledNetwork(module, "", 1200)
    for _ in range(2):
        assert worst_error(Reader(compiled, TensorCache(tmp_path, 0)), module) < 1e-3
    assert len(graphs) == (2 if device == "cpu" else 0)


@pytest.mark.parametrize("name", ["gemma3_text", "gemma4_text", "qwen3_5_text", "lfm2", "phi3"])
def test_drafts_and_a_prefix_from_disk_give_what_generate_gives(name, tmp_path):
    module, prefix = network(name), list(range(1, 21))
    prompt, how = [*prefix, *[30, 31, 32, 33] * 5], Decoding([], longest=999)
    with torch.inference_mode():
        generated = module.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=40, eos_token_id=None)
    lengths = []
    module.register_forward_pre_hook(lambda _, __, named: lengths.append(named["input_ids"].shape[1]), with_kwargs=True)
    for options in (replace(how, longest=0), how):
        lengths.clear()
        reader = Reader(Network(module, ""), TensorCache(tmp_path, 10**9))
        reader.start_with(prompt, [len(prefix)], Monitor())
        reply = islice(decode(partial(reader.logits, monitor=Monitor()), prompt, options), 40)
        assert prompt + list(reply) == generated[0].tolist()
    assert lengths[0] in range(19, 27)
    assert sum(lengths[:2]) < len(prompt)
    assert max(lengths[2:]) > 1  # a draft


@pytest.mark.parametrize("name", ["gemma4_text", "qwen3_5_text", "lfm2", "llama", "phi3"])
def test_each_fixed_part_is_read_once_whatever_follows_it(name, tmp_path):
    module, lengths, read = network(name), [], []
    module.register_forward_pre_hook(lambda _, __, named: lengths.append(named["input_ids"].shape[1]), with_kwargs=True)
    for tools in (100, 101, 100):
        prompt = [*range(1, 41), *[tools] * 30, 7, 8]  # Phi-3's threshold lies in the second part
        with torch.inference_mode():
            afresh = module(input_ids=torch.tensor([prompt])).logits[0, -1:]
        lengths.clear()
        reader = Reader(Network(module, ""), TensorCache(tmp_path, 10**9))
        reader.start_with(prompt, [40, 70], Monitor())
        assert (reader.logits(prompt, 1, Monitor()) - afresh).norm() < 1e-3 * afresh.norm()
        read.append(sum(lengths))
    assert read == ([112, 72, 72] if name == "phi3" else [72, 32, 2])
    lengths.clear()
    reader.start_with(shorter := [*prompt[:40], 7, 8], [40], Monitor())
    reader.logits(shorter, 1, Monitor())
    assert sum(lengths) == (42 if name == "phi3" else 2)


def test_a_damaged_prefix_is_read_again_and_replaced(tmp_path):
    def scores():
        reader = Reader(Network(network("llama"), ""), TensorCache(tmp_path, 10**9))
        reader.start_with(prompt := list(range(1, 60)), [50], Monitor())
        return reader.logits(prompt, 1, Monitor())

    right = scores()
    (file,) = tmp_path.glob("*.pt")
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle] + bytes(256) + whole[middle + 256 :], whole[:middle], b""):
        file.write_bytes(damaged)
        assert torch.equal(scores(), right)
        assert file.read_bytes() != damaged


def test_a_network_that_keeps_no_standard_cache_is_refused(tmp_path):
    with pytest.raises(AgentError, match="rwkv models keep no standard cache"):
        load(saved(network("rwkv"), tmp_path), tmp_path / "home").invoke("Hi", max_tokens=2)


@pytest.mark.parametrize(
    ("name", "quantize", "is_compiled"), [("gpt2", "auto", True), ("phi3", "none", False), ("lfm2", "none", False)]
)
def test_only_what_can_be_is_compiled(name, quantize, is_compiled, tmp_path):
    chat = load(saved(network(name), tmp_path), tmp_path / "home", compile=True, quantize=quantize, device="cpu")
    assert isinstance(chat.local.loaded.network, CompiledNetwork) == is_compiled


def test_a_recurrent_network_goes_back_only_as_far_as_it_must(tmp_path):
    module, tokens, read = network("qwen3_5_text"), random.Random(0).choices(range(256), k=2000), []
    reader = Reader(Network(module, ""), TensorCache(tmp_path, 0))
    reader.logits(tokens, 1, Monitor())
    module.register_forward_pre_hook(lambda _, __, named: read.append(named["input_ids"].shape[1]), with_kwargs=True)
    reader.logits([*tokens[:1900], 1, 2], 1, Monitor())
    assert sum(read) < 300


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("temperature", [0, 0.8])
def test_the_grammar_holds_a_network_that_knows_nothing(device, temperature, tmp_path):
    schema = {"type": "object", "properties": {"colour": {"enum": ["red", "青"]}}, "required": ["colour"]}
    options = {"schema": schema | {"additionalProperties": False}, "device": device, "temperature": temperature}
    with Agent(saved(network("llama"), tmp_path), [], **options) as agent:
        for question in ("What colour is the sky?", "And blood?"):
            assert json.loads(agent.ask(question, session="s").answer)["colour"] in ("red", "青")


@needs_gpu
def test_a_gpu_is_chosen_and_keeps_the_cache_in_half_precision(tmp_path):
    chat = load(saved(network("llama"), tmp_path), tmp_path / "home")
    chat.invoke("Hi", max_tokens=5)
    with chat.local.readers.lend("other", []) as reader:
        keys = reader.kv.cache.layers[0].keys
    assert keys.is_cuda
    assert keys.dtype in (torch.bfloat16, torch.float16)

"""Networks with random weights, so that a machine with a GPU needs no download to run these."""

import json
import random

import pytest
import torch

from agent import Agent
from agent.core.monitor import Monitor
from agent.models.local.disk import TensorCache
from agent.models.local.reader import Reader
from agent.models.local.weights import Network
from tests.models.support import load, network, saved

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def worst_error(reader, module):
    """Over short and long reads, rewinds and a cache that outgrows its room, beside reading it all afresh."""
    chance, tokens, errors = random.Random(0), [], []
    lengths = [3, 1, 16, 17, 2, 470, *[7] * 8, 600, 1, 5]
    for length in lengths:
        tokens = tokens[: len(tokens) - chance.choice([0, 0, 2])] + chance.choices(range(256), k=length)
        count = min(length, 4)
        with torch.inference_mode():
            afresh = module(torch.tensor([tokens], device=module.device)).logits[0, -count:].float()
        errors.append((reader.logits(tokens, count, Monitor()) - afresh).norm() / afresh.norm())
    return torch.stack(errors).max()


@pytest.mark.parametrize(("device", "tolerance"), [("cpu", 1e-4), pytest.param("cuda", 1e-3, marks=needs_gpu)])
@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("llama", {}),
        ("qwen3", {}),
        ("mistral", {"sliding_window": 32}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}),
        ("gpt2", {}),
    ],
)
def test_the_cache_scores_as_the_network_does(model_type, options, device, tolerance, tmp_path):
    module = network(model_type, **options).to(device, torch.float32)
    assert worst_error(Reader(Network(module, ""), TensorCache(tmp_path, 0)), module) < tolerance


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
    keys = chat.readers["aside"]._cache.layers[0].keys
    assert keys.is_cuda and keys.dtype in (torch.bfloat16, torch.float16)

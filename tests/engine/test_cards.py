"""Fitting a network onto cards. Only their free memory is made up."""

import json
import weakref

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from agent.core.errors import AgentError, UsageError
from agent.core.monitor import Monitor
from agent.engine import cards
from agent.engine.hardware import Hardware
from agent.engine.weights import load_network
from tests.engine.support import load, needs_gpu, network, saved

EXPERTS = {"num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 64}


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Free memory is given as a multiple of the network's size in 16 bits."""
    monkeypatch.setattr("agent.core.errors.has_extra", lambda extra: True)

    def options(module, free, device="cuda", quantize="auto"):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda n: (int(free[n] * module.num_parameters() * 2), 0))
        hardware = Hardware(torch.device(device), torch.bfloat16, quantize)
        return cards.loading_options(tmp_path, module.config, hardware, Monitor())

    return options


@pytest.mark.parametrize(
    ("device", "free", "quantize", "placed", "in_4_bits"),
    [
        ("cuda", [2, 3], "auto", {"": 1}, False),
        ("cuda", [0.8, 0.8], "auto", "balanced", False),
        ("cuda:0", [0.8, 3], "auto", {"": 0}, True),
        ("cuda", [0.4, 0.4], "auto", "balanced", True),
        ("cuda", [1.1], "none", {"": 0}, False),
        ("cuda", [3], "int4", {"": 0}, True),
    ],
)
def test_a_network_is_fitted_to_the_cards(device, free, quantize, placed, in_4_bits, fit):
    options = fit(network("llama"), free, device, quantize)
    assert options["device_map"] == placed
    assert ("quantization_config" in options) == in_4_bits


def test_4_bits_name_their_extra(fit, monkeypatch):
    monkeypatch.setattr("agent.core.errors.has_extra", lambda extra: False)
    with pytest.raises(UsageError, match=r"pip install.*nf4"):
        fit(network("llama"), [0.8])


def test_experts_keep_their_size_in_4_bits(fit):
    mixture = network("qwen3_moe", **EXPERTS)
    assert fit(mixture, [0.8, 0.8], quantize="int4")["device_map"] == "balanced"
    with pytest.raises(AgentError, match=r"Out of memory. The weights need 8\d\d.\d kB, and 7\d\d.\d kB of GPU"):
        fit(mixture, [0.8])


@pytest.mark.parametrize("method", ["fp8", "mxfp4"])
def test_a_format_that_needs_code_from_the_hub_is_unpacked_and_sized_so(method, fit):
    module = network("llama", quantization_config={"quant_method": method})
    assert fit(module, [1.1])["quantization_config"].dequantize
    with pytest.raises(AgentError, match="The weights need"):
        fit(module, [0.8])


def test_another_quantised_checkpoint_is_as_large_as_its_files_and_is_not_rounded_again(fit, tmp_path):
    module = network("llama", quantization_config={"quant_method": "gptq"})
    (tmp_path / "model.safetensors").write_bytes(bytes(module.num_parameters()))
    assert fit(module, [0.7], quantize="int4") == {"device_map": {"": 0}}
    assert fit(module, [0.4, 0.4])["device_map"] == "balanced"


def test_a_dropped_model_gives_its_memory_back_before_the_next_is_sized(tmp_path, monkeypatch):
    dropped, events = network("llama"), []
    dropped.save_pretrained(tmp_path)
    dropped.cycle = [dropped]
    weakref.finalize(dropped, events.append, "freed")
    del dropped
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: events.append("given back"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda n: events.append("sized") or (0, 0))
    with pytest.raises(AgentError, match="Out of memory"):
        load_network(tmp_path, Hardware(torch.device("cuda:0"), torch.bfloat16, "none"), tmp_path, "", Monitor())
    assert events == ["freed", "given back", "sized"]


@needs_gpu
def test_an_fp8_checkpoint_runs_with_no_code_from_the_hub(tmp_path):
    name = saved(network("llama", hidden_size=128, intermediate_size=128, head_dim=64), tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    for key in [key for key in weights if key.endswith("proj.weight")]:
        weights[key] = (weights[key] * 4).to(torch.float8_e4m3fn)
        weights[f"{key}_scale_inv"] = torch.full([size // 128 for size in weights[key].shape], 0.25)
    save_file(weights, tmp_path / "model.safetensors")
    config = json.loads((tmp_path / "config.json").read_text())
    config["quantization_config"] = transformers.FineGrainedFP8Config().to_dict()
    (tmp_path / "config.json").write_text(json.dumps(config))
    chat = load(name, tmp_path / "home")
    key = "model.layers.0.mlp.up_proj.weight"
    assert torch.equal(chat.local.loaded.network.module.get_parameter(key).float().cpu(), weights[key].float() / 4)
    assert chat.invoke("Hi", grammar='start: "yes" | "no"').text in ("yes", "no")

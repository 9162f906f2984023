"""Rounded weights, and checkpoints as they are published."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
import torch
from langchain_core.messages import HumanMessage
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM

from agent import Agent
from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.engine.disk import TensorCache
from agent.engine.hardware import Hardware, choose_hardware
from agent.engine.kernels import Int4, Int8Weights, Kernel, PortableInt8, int8_kernel
from agent.engine.quantized import MODEL_TYPES
from agent.engine.weights import fingerprint_of, load_network
from tests.engine.support import load, network, saved

pytestmark = pytest.mark.skipif(not int8_kernel(), reason="torch has no int8 kernel for this CPU")
WHOLE = {"byte_fallback": True, "normalization_rule_name": "identity"}
IDS = torch.arange(40)[None]
WITH_AVX2_ALONE = """
import torch
torch.cpu.get_capabilities = lambda: {"avx2": True}
from agent.engine.kernels import int8_kernel
int8_kernel()
print("The kernel is chosen.", flush=True)
torch.manual_seed(0)
weight = torch.randn(257, 256) + 0.5
kernel = int8_kernel()(int8_kernel().prepare(weight))
for tokens in (1, 3, 128):
    hidden = torch.randn(tokens, 256)
    assert (kernel(hidden) - hidden @ weight.T).norm() < 0.03 * (hidden @ weight.T).norm()
"""


class Exact(Kernel):
    @staticmethod
    def prepare(weight):
        return {"weight": weight.float()}

    def __call__(self, hidden):
        return hidden.flatten(0, -2) @ self._tensors["weight"].T


def error(rounded, exact):
    return (rounded - exact).norm() / exact.norm()


def opened(folder, quantize="auto", listener=lambda event: None):
    hardware = choose_hardware("cpu", quantize)
    return load_network(folder, hardware, folder / "cache", fingerprint_of(folder, hardware), Monitor(listener))


@pytest.mark.parametrize(
    ("kernel", "tolerance"), [(int8_kernel(), 0.015), (Int8Weights, 0.01), (PortableInt8, 0.01), (Int4, 0.11)]
)
@pytest.mark.parametrize(("tokens", "outlier"), [(1, 1), (5, 300), (512, 1)])
def test_a_kernel_survives_an_outlying_channel_and_its_sums_do_not_overflow(kernel, tolerance, tokens, outlier):
    torch.manual_seed(0)
    weight, hidden = torch.randn(1024, 256), torch.randn(tokens, 256)
    weight[3] = 0
    hidden[:, 7] *= outlier
    assert error(kernel(kernel.prepare(weight))(hidden), hidden @ weight.T) < tolerance


@pytest.mark.skipif(int8_kernel() is Int8Weights, reason="for x86")
def test_with_avx2_alone_the_weights_are_arranged_once():
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ONEDNN_VERBOSE": "1"}
    said = subprocess.check_output([sys.executable, "-c", WITH_AVX2_ALONE], env=environment, text=True)
    said = said.partition("The kernel is chosen.")[2]
    assert said.count(",reorder,") == 1
    assert said.count(",convolution,jit_uni_int8_1x1:avx2,") == 3


@pytest.mark.parametrize("kernel", [Exact, int8_kernel(), PortableInt8])
@pytest.mark.parametrize("name", sorted(MODEL_TYPES - {"gemma3", "gemma4", "qwen3_5"}))
def test_each_architecture_that_is_rounded_scores_nearly_as_it_did(name, kernel, tmp_path, monkeypatch):
    monkeypatch.setattr("agent.engine.hardware.int8_kernel", lambda: kernel)
    network(name).bfloat16().save_pretrained(tmp_path)
    rounded, exact = opened(tmp_path), AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    assert not any(isinstance(layer, torch.nn.Linear) for layer in rounded.modules())
    with torch.inference_mode():
        found = error(rounded(IDS).logits, exact(IDS).logits)
    # A random Gemma 4 magnifies a rounding most: to just over 0.1 on a CPU without VNNI.
    assert found < 1e-3 if kernel is Exact else 0 < found < (0.15 if name == "gemma4_text" else 0.1)


def test_int4_is_coarser_and_smaller(tmp_path):
    module = network("llama", hidden_size=256, intermediate_size=512, initializer_range=0.02)
    errors, sizes = {}, {}
    for quantize in ("auto", "int4"):
        module.save_pretrained(folder := tmp_path / quantize)
        errors[quantize] = error(opened(folder, quantize)(IDS).logits, module(IDS).logits)
        sizes[quantize] = sum(file.stat().st_size for file in (folder / "cache").rglob("*.pt"))
    assert errors["auto"] < errors["int4"] < 0.25
    assert sizes["int4"] < 0.7 * sizes["auto"]


def test_prepared_weights_are_used_where_they_lie_and_a_damaged_file_alone_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr("agent.engine.quantized._WEIGHTS_IN_A_FILE", 20_000)
    network("llama").save_pretrained(tmp_path)
    cold, warm, mended = [], [], []
    expected = opened(tmp_path, listener=cold.append)(IDS).logits
    files = sorted((tmp_path / "cache").rglob("*.pt"))
    module = opened(tmp_path, listener=warm.append)
    assert torch.equal(module(IDS).logits, expected)
    assert len(files) > 2
    assert not warm
    assert [event.done for event in cold] == sorted({event.done for event in cold})
    if Path("/proc/self/maps").exists():
        assert all(str(file) in Path("/proc/self/maps").read_text() for file in files)
    cut = files[1].read_bytes()[:100]
    files[1].unlink()
    files[1].write_bytes(cut)
    assert torch.equal(opened(tmp_path, listener=mended.append)(IDS).logits, expected)
    assert 0 < len(mended) < len(cold)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    network("llama").save_pretrained(tmp_path)
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert opened(tmp_path)(IDS).logits.isfinite().all()


def test_a_model_larger_than_the_cache_pushes_out_others_and_none_of_itself(tmp_path):
    cache, layers = TensorCache(tmp_path / "cache", 1), {"layer": {"weight": torch.ones(2)}}
    for key in ("old.0", "new.0", "new.1"):
        cache.put(key, layers)
    assert sorted(file.stem for file in (tmp_path / "cache").iterdir()) == ["new.0", "new.1"]


@pytest.mark.parametrize("quantize", ["auto", "none"])
@pytest.mark.parametrize(
    ("stored", "message"),
    [
        (None, r"lacks 1 of the weights .* such as model.layers.1.mlp.up_proj.weight. Download it again"),
        (torch.ones(3, 64), "lacks 1 of the weights"),
        (torch.full((96, 64), torch.nan), "scores are not numbers.*download it again"),
    ],
)
def test_a_damaged_checkpoint_is_an_error_with_a_remedy(stored, message, quantize, tmp_path):
    name = saved(network("llama"), tmp_path)
    tensors = load_file(tmp_path / "model.safetensors") | {"model.layers.1.mlp.up_proj.weight": stored}
    remaining = {key: tensor.clone() for key, tensor in tensors.items() if tensor is not None}
    save_file(remaining, tmp_path / "model.safetensors")
    with pytest.raises(AgentError, match=message):
        load(name, tmp_path / "home", quantize=quantize).invoke("Hi", max_tokens=3)


def test_so_is_a_file_that_was_cut_short(tmp_path):
    name = saved(network("llama"), tmp_path)
    (tmp_path / "model.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:5000])
    with pytest.raises(AgentError, match="are damaged"):
        load(name, tmp_path / "home")


def test_a_mixture_of_experts_is_left_as_it_is(tmp_path):
    experts = {"enable_moe_block": True, "num_experts": 2, "top_k_experts": 1, "moe_intermediate_size": 32}
    network("gemma4_text", **experts).save_pretrained(tmp_path)
    assert isinstance(opened(tmp_path).lm_head, torch.nn.Linear)


def test_overflow_in_fp16_is_an_error_with_a_remedy(tmp_path, monkeypatch):
    half = Hardware(torch.device("cpu"), torch.float16, "none")
    monkeypatch.setattr("agent.engine.loaded.choose_hardware", lambda *choices: half)
    module = network("llama")
    module.model.layers[0].mlp.up_proj.weight.data *= 100_000
    name = saved(module, tmp_path)
    assert module(IDS).logits.isfinite().all()
    with pytest.raises(AgentError, match="overflows in fp16: use --device cpu"):
        load(name, tmp_path / "home").invoke("Hi", max_tokens=3)


@pytest.mark.parametrize(
    ("file", "tokenizer_class", "training"),
    [
        ("spiece.model", "T5Tokenizer", {}),
        ("spiece.model", "T5Tokenizer", WHOLE | {"add_dummy_prefix": False}),
        ("tokenizer.model", "LlamaTokenizer", WHOLE | {"model_type": "bpe"}),
        ("tokenizer.json", "PreTrainedTokenizerFast", WHOLE),
    ],
)
def test_a_sentencepiece_tokenizer_loads_and_follows_a_grammar(file, tokenizer_class, training, tmp_path):
    sentences, model = ["空の色は青です。 The sky is blue.", "血の色は赤です。 Blood is red."] * 20, io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences), model_writer=model, vocab_size=320, hard_vocab_limit=False, **training
    )
    (tmp_path / file).write_bytes(model.getvalue())
    if file == "tokenizer.json":
        pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        converted = Tokenizer(models.Unigram([(pieces.id_to_piece(n), -1) for n in range(len(pieces))], 0, True))
        converted.pre_tokenizer = pre_tokenizers.Metaspace()
        converted.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
        converted.save(str(tmp_path / file))
    described = {"tokenizer_class": tokenizer_class, "unk_token": "<unk>", "eos_token": "</s>", "extra_ids": 0}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(described))
    network("gpt_neox", vocab_size=320, eos_token_id=2).save_pretrained(tmp_path)
    chat = load(f"hf:{tmp_path}", tmp_path / "home")
    reply = chat.invoke("空の色は", grammar='start: ("青" | "赤") "です。 " ("blue" | "red")')
    assert reply.text in {f"{word}です。 {colour}" for word in "青赤" for colour in ("blue", "red")}
    assert chat.local.loaded.tokenizer.eos_token_id not in chat.local.template.tokens(
        [HumanMessage("青")], prompts=chat.prompts
    )
    if training:
        assert chat.invoke("空の色は", grammar='start: "鬱\\n青"').text == "鬱\n青"
    with Agent(f"hf:{tmp_path}", ["calculator"], max_tokens=500, max_steps=1) as agent:
        assert agent.ask("空の色は？").status != "failed"

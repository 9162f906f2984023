import random
from copy import deepcopy

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from agent.config.loading import load_settings
from agent.config.prompts import Prompts
from agent.core.monitor import Monitor
from agent.models.local.chat_model import LocalChatModel

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SIZES = {"vocab_size": 257, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
# Larger weights than usual make attention matter, so that a wrong cache shows.
OTHERS = {"initializer_range": 0.1, "max_position_embeddings": 16384, "pad_token_id": 0, "eos_token_id": 256}
PLAIN_TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}<end>{% endfor %}assistant: "
_WINDOW = {"sliding_window": 32, "layer_types": ["sliding_attention", "full_attention"]}
_LINEAR = {"linear_key_head_dim": 16, "linear_value_head_dim": 16, "linear_num_key_heads": 2}
_MAMBA = {"mamba_n_heads": 8, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 16}
_LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [4.0] * 8}
# What makes each of them differ from Llama, at a size at which tests reach it.
ARCHITECTURES = {
    "falcon_h1": _MAMBA | {"mamba_d_ssm": 128},
    "gemma2": _WINDOW,
    "gemma3_text": _WINDOW,
    "gemma4_text": {
        "sliding_window": 32,
        "layer_types": _WINDOW["layer_types"] * 2,
        "num_hidden_layers": 4,
        "num_kv_shared_layers": 2,
        "global_head_dim": 32,
        "vocab_size_per_layer_input": 257,
        "hidden_size_per_layer_input": 16,
    },
    "gpt2": {},
    "gpt_neox": {},
    "granitemoehybrid": _MAMBA | {"layer_types": ["mamba", "attention"], "num_local_experts": 2},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1, "use_mamba_kernels": False},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "llama": {},
    "mamba2": {"num_heads": 8, "n_groups": 1, "state_size": 8, "chunk_size": 16},
    "mistral": {"sliding_window": 32},
    "phi3": {"rope_parameters": _LONG_ROPE, "original_max_position_embeddings": 56},
    "qwen2": _WINDOW | {"use_sliding_window": True},
    "qwen3": {},
    "qwen3_5_text": _LINEAR | {"linear_num_value_heads": 4, "layer_types": ["linear_attention", "full_attention"]},
    "smollm3": {"no_rope_layers": [1, 0]},
}


def configuration(model_type, **options):
    own = {"sliding_window": None} | deepcopy(ARCHITECTURES.get(model_type, {}))
    return transformers.AutoConfig.for_model(model_type, **SIZES | HEADS | OTHERS | own | options)


def network(model_type, **options):
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(configuration(model_type, **options)).eval()


def saved(module, folder, template=PLAIN_TEMPLATE, markers=()):
    vocabulary = {letter: n for n, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    bytewise = Tokenizer(models.BPE(vocabulary, []))
    bytewise.pre_tokenizer, bytewise.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = transformers.TokenizersBackend(tokenizer_object=bytewise, eos_token="<end>", pad_token="<end>")
    tokenizer.bos_token = "<end>"
    tokenizer.add_tokens(list(markers), special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    module.save_pretrained(folder)
    return f"hf:{folder}"


def load(name, home, **options):
    settings = load_settings({"model": name, "home": home, **options})
    return LocalChatModel.load(settings, Prompts(settings), Monitor())


def worst_error(reader, module):
    """Over short and long reads, rewinds and a cache that outgrows its room, beside reading it all afresh."""
    chance, tokens, errors = random.Random(0), [], []
    lengths = [3, 1, 16, 17, 2, 470, *[7] * 8, 600, 1, 5]
    for length in lengths:
        tokens = tokens[: len(tokens) - chance.choice([0, 0, 2])] + chance.choices(range(256), k=length)
        count = min(length, 4)
        with torch.inference_mode():
            afresh = module(torch.tensor([tokens], device=module.device)).logits[0, -count:].float().cpu()
        errors.append((reader.logits(tokens, count, Monitor()) - afresh).norm() / afresh.norm())
    return torch.stack(errors).max()

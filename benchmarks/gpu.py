"""Decoding with and without --compile, beside transformers' `generate`. It needs no network.

python -m benchmarks.gpu [--device cuda] [--layers 36]

The network has the default model's shape, and random weights. Drafts are off, so each pass gives one token.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import transformers

from agent.core.monitor import Monitor
from agent.engine.compiled import DEFAULT_LONGEST, CompiledNetwork
from agent.engine.decode import Decoding, decode
from agent.engine.disk import TensorCache
from agent.engine.hardware import choose_hardware
from agent.engine.network import Network
from agent.engine.reader import Reader

_PROMPT_TOKENS = 256
_TOLERANCE = 0.25  # of the scores' standard deviation


def tokens_a_second(write: Callable[[int], list[int]], count: int) -> tuple[float, list[int]]:
    """After the first token, and after two replies in which to compile."""
    marks = []
    for length in (count, count, 1, 1 + count):
        marks.append(time.perf_counter())
        reply = write(length)
    return count / (time.perf_counter() - marks[-1] - (marks[-1] - marks[-2])), reply


@torch.inference_mode()
def worst_shortfall(module: Any, prompt: list[int], reply: list[int]) -> float:
    """How far a chosen token scores below the best, in one plain pass. Random weights tie often, and half
    precision breaks ties either way, so replies can't be compared token by token."""
    ids = torch.tensor([prompt + reply], device=module.device)
    scores = module(ids, logits_to_keep=len(reply) + 1).logits[0, :-1].float()
    chosen = scores.gather(1, ids[0, len(prompt) :, None])[:, 0]
    return float(((scores.amax(1) - chosen) / scores.std(1)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--layers", type=int, default=36)
    parser.add_argument("--tokens", type=int, default=256)
    given = parser.parse_args()
    hardware = choose_hardware(given.device)
    torch.manual_seed(0)
    # Its defaults are SmolLM3-3B. With a tied head, a random network would only repeat its last token.
    config = transformers.SmolLM3Config(num_hidden_layers=given.layers, tie_word_embeddings=False)
    with hardware.device:
        module: Any = transformers.AutoModelForCausalLM.from_config(config, dtype=hardware.dtype).eval()
    prompt = torch.randint(100_000, (_PROMPT_TOKENS,)).tolist()

    def generate(count: int) -> list[int]:
        ids = torch.tensor([prompt], device=hardware.device)
        written = module.generate(ids, do_sample=False, max_new_tokens=count, eos_token_id=None)
        return list(written[0, len(prompt) :].tolist())

    def ours(network: Network) -> Callable[[int], list[int]]:
        logits = partial(Reader(network, TensorCache(Path(), 0)).logits, monitor=Monitor())
        return lambda count: list(islice(decode(logits, prompt, Decoding([])), count))

    ways = {"plain": ours(Network(module, "")), "--compile": ours(CompiledNetwork(module, "", DEFAULT_LONGEST))}
    baseline, _ = tokens_a_second(generate, given.tokens)
    name = torch.cuda.get_device_name(hardware.device) if hardware.device.type == "cuda" else hardware.device
    print(f"{name}, {hardware.dtype}. generate: {baseline:.1f} tokens a second")
    for name, write in ways.items():
        rate, reply = tokens_a_second(write, given.tokens)
        shortfall = worst_shortfall(module, prompt, reply)
        print(f"{name}: {rate:.1f}, {rate / baseline:.2f} times as fast; its choices fall short by {shortfall:.3f}")
        if not shortfall <= _TOLERANCE:
            sys.exit("The outputs disagree.")


if __name__ == "__main__":
    main()

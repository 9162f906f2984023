"""How far rounded weights change the next token, on transcripts that benchmarks.race has saved.

python -m benchmarks.agreement TRANSCRIPTS

The reference is the unrounded network, as transformers runs it, in fp32. No grammar is applied.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from agent.config.providers import LOCAL_MODEL
from agent.core.monitor import Monitor
from agent.engine.disk import TensorCache
from agent.engine.download import model_folder
from agent.engine.network import Network
from agent.engine.reader import Readers
from benchmarks import transcripts
from benchmarks.transcripts import Call


def log_probabilities(readers: Readers, calls: list[Call]) -> Tensor:
    """At each token of each reply."""
    rows = []
    for call in calls:
        with readers.lend(call.cache, call.prompt) as reader:
            rows.append(reader.logits(call.prompt + call.reply[:-1], len(call.reply), Monitor()).log_softmax(-1))
    return torch.cat(rows)


def unrounded(calls: list[Call]) -> Tensor:
    folder = model_folder(LOCAL_MODEL.removeprefix("hf:"), Monitor())
    module: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, use_kernels=False)
    return log_probabilities(Readers(Network(module.eval(), ""), TensorCache(Path(), 0)), calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--questions", type=int, default=10)
    given = parser.parse_args()
    calls = [call for call in transcripts.load(given.transcripts) if 0 < call.question <= given.questions]
    exact = unrounded(calls)
    for name, quantize in {"int8": "auto", "int4": "int4"}.items():
        rounded = log_probabilities(transcripts.local_model(quantize=quantize).readers, calls)
        same = (rounded.argmax(-1) == exact.argmax(-1)).float().mean()
        divergence = (exact.exp() * (exact - rounded)).sum(-1).mean()
        print(f"{name}: the same at {same:.1%} of {len(exact):,} positions, mean KL {divergence:.4f} nats", flush=True)


if __name__ == "__main__":
    main()

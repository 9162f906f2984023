"""The local model beside llama-server, doing the same work.

python -m benchmarks.race QUESTIONS --llama-server path/to/llama-server --gguf path/to/Q8_0.gguf

The agent answers the questions. The server then gets each of its prompts as tokens, in a slot for each of our KV
caches, with a grammar that allows only the same reply. Our seconds include the loop, the tools and the store.
"""

import argparse
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import torch

from agent.engine.quantized import RoundedLinear
from benchmarks import transcripts
from benchmarks.processes import free_port, running
from benchmarks.speed import PASSES, PROMPT_TOKENS, Rates, compare_rates, rates
from benchmarks.transcripts import Call

DRAFTING = "--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 4"


@contextmanager
def llama_server(program: str, gguf: str, slots: int, options: str) -> Iterator[Callable[..., Any]]:
    port, threads = free_port(), str(torch.get_num_threads())
    command = [program, "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "--offline", "-t", threads]
    with running([*command, "-np", str(slots), "-c", str(slots * 4096), *shlex.split(options)], port, "/health") as url:

        def complete(**request: Any) -> Any:
            sent = request | {"temperature": 0, "return_tokens": True}
            return httpx2.post(f"{url}/completion", json=sent, timeout=600).raise_for_status().json()

        yield complete


def replay(complete: Callable[..., Any], calls: list[Call]) -> float:
    """Seconds a question."""
    slots, seconds, timings = sorted({call.cache for call in calls}), 0.0, []
    for call in calls:
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in call.reply)
        start = time.perf_counter()
        said = complete(prompt=call.prompt, grammar=grammar, n_predict=len(call.reply), id_slot=slots.index(call.cache))
        if said["tokens"] != call.reply:
            raise SystemExit(f"The server wrote {said['tokens']}, and not {call.reply}.")
        if call.question:
            seconds += time.perf_counter() - start
            timings.append(said["timings"])
    names = ("cache_n", "prompt_n", "prompt_ms", "predicted_n", "predicted_ms", "draft_n", "draft_n_accepted")
    print("The server's totals:", {name: round(sum(each.get(name, 0) for each in timings)) for name in names})
    return seconds / calls[-1].question


def their_rates(complete: Callable[..., Any], prompt: list[int]) -> Rates:
    timings = complete(prompt=prompt, n_predict=1 + PASSES, cache_prompt=False, ignore_eos=True)["timings"]
    return timings["prompt_per_second"], PASSES * 1000 / timings["predicted_ms"]


def single_passes(program: str, gguf: str, prompt: list[int]) -> None:
    chat = transcripts.local_model()
    with llama_server(program, gguf, 1, "") as complete:
        passes = compare_rates(partial(rates, chat, prompt), partial(their_rates, complete, prompt), rounds=5)
    layers = (layer for layer in chat.loaded.network.module.modules() if isinstance(layer, RoundedLinear))
    size, limit = sum(layer.in_features * layer.out_features for layer in layers), bandwidth()  # a byte each
    print(f"{size / 1e9:.2f} GB of weights at {limit / 1e9:.1f} GB/s: a pass reaches {passes * size / limit:.0%} of it")


def bandwidth() -> float:
    """Bytes a second, at best, as torch's threads add up 2 GB."""
    numbers, seconds = torch.ones(2**29), []
    for _ in range(10):
        start = time.perf_counter()
        numbers.sum()
        seconds.append(time.perf_counter() - start)
    return numbers.nbytes / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path, help="a folder with tasks.jsonl and pages.jsonl")
    parser.add_argument("--llama-server", required=True)
    parser.add_argument("--gguf", required=True)
    parser.add_argument("--drafting", default=DRAFTING, help="the server's options for it")
    parser.add_argument("--save", type=Path, help="keep the transcripts, for benchmarks.agreement")
    given = parser.parse_args()
    with transcripts.questions_in(given.questions) as questions:
        calls, ours = transcripts.record(questions)
    if given.save:
        transcripts.save(calls, given.save)
    print(f"{len(questions)} questions, {len(calls)} replies, ours: {ours:.1f} s a question", flush=True)
    with llama_server(given.llama_server, given.gguf, len({call.cache for call in calls}), given.drafting) as complete:
        theirs = replay(complete, calls)
    print(f"A question: {ours:.1f} s beside {theirs:.1f} s, {ours / theirs:.2f} times as long", flush=True)
    single_passes(given.llama_server, given.gguf, max((call.prompt for call in calls), key=len)[-PROMPT_TOKENS:])


if __name__ == "__main__":
    main()

"""The local model beside llama-server, doing the same work.

python -m benchmarks.race QUESTIONS … --llama-server path/to/llama-server --gguf path/to/Q4_K_M.gguf

The agent answers each folder's questions, and some short turns of a chat. The server then gets each of its prompts as
tokens, in a slot for each of our KV caches, with a grammar that allows only the same reply. Our seconds include the
loop, the tools and the store.
"""

import argparse
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import httpx2
import torch

from agent.engine.quantized import RoundedLinear
from benchmarks import transcripts
from benchmarks.processes import free_port, running
from benchmarks.speed import PASSES, PROMPT_TOKENS, Rates, compare_rates, rates
from benchmarks.transcripts import Call

DRAFTING = "--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 4"
CHAT = [
    "Hi there!",
    "I'm Priya, and I live in Leeds.",
    "Translate into Japanese: The train leaves at nine.",
    "What is 15% of 8,400?",
    "私の名前は何ですか？",
    "Thanks, that's all for now.",
]
_SLOT_TOKENS = 8192


@contextmanager
def llama_server(program: str, gguf: str, slots: int, options: str) -> Iterator[Callable[..., Any]]:
    port, threads = free_port(), str(torch.get_num_threads())
    command = [program, "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "--offline", "-t", threads]
    with running(
        [*command, "-np", str(slots), "-c", str(slots * _SLOT_TOKENS), *shlex.split(options)], port, "/health"
    ) as url:

        def complete(**request: Any) -> Any:
            sent = request | {"temperature": 0, "return_tokens": True}
            return httpx2.post(f"{url}/completion", json=sent, timeout=600).raise_for_status().json()

        yield complete


def replay(complete: Callable[..., Any], calls: list[Call], slots: list[str]) -> list[float]:
    """Each question's seconds. As on our side, reading the instructions isn't timed."""
    seconds, timings = [0.0] * (calls[-1].question + 1), []
    held: dict[str, list[int]] = {}
    for call in calls:
        send = partial(complete, id_slot=slots.index(call.cache))
        if call.fixed and held.get(call.cache) != call.prompt[: call.fixed]:
            held[call.cache] = call.prompt[: call.fixed]
            send(prompt=held[call.cache], n_predict=1)
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in call.reply)
        start = time.perf_counter()
        said = send(prompt=call.prompt, grammar=grammar, n_predict=len(call.reply))
        seconds[call.question] += time.perf_counter() - start
        if said["tokens"] != call.reply:
            raise SystemExit(f"The server wrote {said['tokens']}, and not {call.reply}.")
        if call.question:
            timings.append(said["timings"])
    names = ("cache_n", "prompt_n", "prompt_ms", "predicted_n", "predicted_ms", "draft_n", "draft_n_accepted")
    print("The server's totals:", {name: round(sum(each.get(name, 0) for each in timings)) for name in names})
    return seconds[1:]


def answered(folders: list[Path], count: int) -> Iterator[tuple[str, list[Call], list[float]]]:
    """A task with `data` is about that table, in the folder's files/."""
    for folder in folders:
        tasks = transcripts.lines(folder / "tasks.jsonl")[:count]
        setups = [{"data": [folder / "files" / task["data"]]} if "data" in task else {} for task in tasks]
        with transcripts.questions_in(folder) as questions:
            yield folder.name, *transcripts.record(questions[:count], setups)
    yield "Chat", *transcripts.record(CHAT, [{"session": uuid4().hex}] * len(CHAT))


def their_rates(complete: Callable[..., Any], prompt: list[int]) -> Rates:
    timings = complete(prompt=prompt, n_predict=1 + PASSES, cache_prompt=False, ignore_eos=True)["timings"]
    return timings["prompt_per_second"], PASSES * 1000 / timings["predicted_ms"]


def single_passes(program: str, gguf: str, prompt: list[int]) -> None:
    chat = transcripts.local_model()
    with llama_server(program, gguf, 1, "") as complete:
        passes = compare_rates(partial(rates, chat, prompt), partial(their_rates, complete, prompt), rounds=3)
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
    parser.add_argument("questions", type=Path, nargs="+", help="folders with a tasks.jsonl")
    parser.add_argument("--count", type=int, default=20, help="of each folder's questions")
    parser.add_argument("--llama-server", required=True)
    parser.add_argument("--gguf", required=True)
    parser.add_argument("--drafting", default=DRAFTING, help="the server's options for it")
    parser.add_argument("--save", type=Path, help="keep the first folder's transcripts, for benchmarks.agreement")
    given = parser.parse_args()
    # With the usual cache, we would have read these tables in an earlier race.
    with TemporaryDirectory() as empty, patch("agent.models.local.opening.prefix_cache", return_value=Path(empty)):
        sets = list(answered(given.questions, given.count))
    if given.save:
        transcripts.save(sets[0][1], given.save)
    slots = sorted({call.cache for _, calls, _ in sets for call in calls})
    with llama_server(given.llama_server, given.gguf, len(slots), given.drafting) as complete:
        for name, calls, ours in sets:
            theirs = replay(complete, calls, slots)
            ratios = sorted(own / other for own, other in zip(ours, theirs, strict=True))
            spread = f"{sum(ours) / sum(theirs):.2f} times as long, from {ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(
                f"{name}, {len(ours)} questions: {mean(ours):.1f} s beside {mean(theirs):.1f} s, {spread}", flush=True
            )
    single_passes(given.llama_server, given.gguf, max((call.prompt for call in sets[0][1]), key=len)[-PROMPT_TOKENS:])


if __name__ == "__main__":
    main()

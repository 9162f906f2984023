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
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
import torch
import transformers

from agent.core.monitor import Monitor
from benchmarks import transcripts
from benchmarks.processes import free_port, running
from benchmarks.transcripts import Call

DRAFTING = "--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 6"
_PROMPT, _PASSES, _REPEATS = 512, 32, 5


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


def our_rates(prompt: list[int], **options: Any) -> tuple[float, float]:
    """Tokens a second: reading the prompt afresh, and then one token a pass."""
    chat, rates = transcripts.local_model(**options), []
    for _ in range(_REPEATS):
        chat.readers.clear()
        with chat.readers.lend("", []) as reader:
            tokens, marks = list(prompt), [time.perf_counter()]
            for _ in range(1 + _PASSES):
                tokens.append(int(reader.logits(tokens, 1, Monitor()).numpy().argmax()))
                marks.append(time.perf_counter())
        rates.append((len(prompt) / (marks[1] - marks[0]), _PASSES / (marks[-1] - marks[1])))
    return median(rate[0] for rate in rates), median(rate[1] for rate in rates)


def their_rates(complete: Callable[..., Any], prompt: list[int]) -> tuple[float, float]:
    request = {"prompt": prompt, "n_predict": 1 + _PASSES, "cache_prompt": False, "ignore_eos": True}
    timings = [complete(**request)["timings"] for _ in range(_REPEATS)]
    return median(t["prompt_per_second"] for t in timings), median(_PASSES * 1000 / t["predicted_ms"] for t in timings)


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
    prompt = max((call.prompt for call in calls), key=len)[-_PROMPT:]
    with llama_server(given.llama_server, given.gguf, 1, "") as complete:
        server = their_rates(complete, prompt)
    own = our_rates(prompt)
    for name, ours, theirs in zip(("Reading a prompt", "One token a pass"), own, server, strict=True):
        print(f"{name}: {ours:.1f} tokens a second beside {theirs:.1f}, {ours / theirs:.2f} times as fast")
    with torch.device("meta"):
        shape = transformers.AutoModelForCausalLM.from_config(transcripts.local_model().loaded.config)
    size = sum(layer.weight.numel() for layer in shape.modules() if isinstance(layer, torch.nn.Linear))  # a byte each
    limit = bandwidth()
    print(f"{size / 1e9:.2f} GB of weights at {limit / 1e9:.1f} GB/s: a pass reaches {own[1] * size / limit:.0%} of that")


if __name__ == "__main__":
    main()

"""Speed and memory of the local model, beside transformers' `generate` and llama-server. Linux only.

python -m benchmarks.speed --llama-server path/to/llama-server --gguf path/to/Q8_0.gguf
"""

import argparse
import gc
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import httpx2
import torch
import transformers

from agent import Agent
from agent.batch.scoring import auto
from agent.config.providers import LOCAL_MODEL
from agent.core.monitor import Monitor
from agent.models.local.chat_model import LocalChatModel
from agent.models.local.download import model_folder
from agent.models.local.hardware import choose_hardware
from agent.models.local.reader import Reader
from benchmarks.processes import AGENT, free_port, running
from benchmarks.standins import search_engine, serve
from benchmarks.tasks import Task, World

_SLOTS = ["route", "notes"]


@dataclass
class Call:
    prompt: list[int]
    cache: str
    written: int = 0


def timed_tasks(agent: Agent, tasks: list[Task]) -> tuple[float, int]:
    """Seconds a task, and how many were right."""
    start = time.perf_counter()
    right = sum(auto(agent.ask(task.question).answer or "", task.expected) for task in tasks)
    return (time.perf_counter() - start) / len(tasks), int(right)


def recording(calls: list[Call]) -> Any:
    stream = LocalChatModel._stream

    def record(chat: LocalChatModel, messages: Any, *arguments: Any, **options: Any) -> Iterator[Any]:
        calls.append(call := Call(chat.template.tokens(messages, options["tools"] or ()), options.get("cache", "")))
        for chunk in stream(chat, messages, *arguments, **options):
            call.written += chunk.message.usage_metadata["output_tokens"]  # type: ignore[attr-defined]
            yield chunk

    return patch.object(LocalChatModel, "_stream", record)


def first_step_seconds() -> float:
    start = time.perf_counter()
    command = [*AGENT, "ask", "-m", LOCAL_MODEL, "What is 738291 times 604817?"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8") as process:
        next(line for line in process.stderr or () if line.startswith("→"))
        process.kill()
    return time.perf_counter() - start


def first_token_seconds(agent: Agent) -> list[float]:
    """For each of 30 turns, until the model has scored its first token."""
    logits, seconds = Reader.logits, []
    scored: list[float] = []

    def timed(*arguments: Any, **options: Any) -> torch.Tensor:
        scores = logits(*arguments, **options)
        scored.append(time.perf_counter())
        return scores

    with patch.object(Reader, "logits", timed):
        for animal in ["cat", "dog", "horse", "goat", "duck", "hen", "fish", "frog", "mouse", "lamb"] * 3:
            scored.clear()
            start = time.perf_counter()
            agent.ask(f"My {animal} is called Sam. What is it called?", session="long")
            seconds.append(scored[0] - start)
    return seconds


def generate_seconds(folder: Path, calls: list[Call]) -> tuple[float, torch.dtype]:
    """The same prompts and as many new tokens, in whichever dtype runs the call of median length faster."""
    device, trials = choose_hardware("auto").device, {}

    def seconds(dtype: torch.dtype, calls: list[Call]) -> float:
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        network.to(device).generate(torch.tensor([[1]], device=device), max_new_tokens=1)
        start = time.perf_counter()
        for call in calls:
            ids = torch.tensor([call.prompt], device=device)
            network.generate(ids, do_sample=False, min_new_tokens=call.written, max_new_tokens=call.written)
        return time.perf_counter() - start

    for dtype in (torch.bfloat16, torch.float32):
        trials[dtype] = seconds(dtype, [sorted(calls, key=lambda call: len(call.prompt))[len(calls) // 2]])
    fastest = min(trials, key=trials.__getitem__)
    return seconds(fastest, calls), fastest


def server_seconds(url: str, calls: list[Call]) -> float:
    """The same prompts and as many new tokens, with a cache slot for each of our caches."""
    start = time.perf_counter()
    for call in calls:
        slot = _SLOTS.index(call.cache) if call.cache in _SLOTS else len(_SLOTS)
        request = {"prompt": call.prompt, "n_predict": call.written, "id_slot": slot, "ignore_eos": True}
        httpx2.post(f"{url}/completion", json=request | {"temperature": 0}, timeout=600).raise_for_status()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--llama-server")
    parser.add_argument("--gguf")
    parser.add_argument("--per-family", type=int, default=1)
    arguments, world = parser.parse_args(), World("tuning")
    tasks = [task for task in world.tasks(arguments.per_family) if task.family != "own_tool"]
    warm_up = [Task("", "How tall is Mount Orvane?", "")]
    folder = model_folder(LOCAL_MODEL.removeprefix("hf:"), Monitor())
    warming: list[Call] = []
    calls: list[Call] = []
    with tempfile.TemporaryDirectory() as home, serve(search_engine(world.pages)) as search:
        os.environ.update(AGENT_HOME=home, SERPAPI_BASE_URL=search, SERPAPI_API_KEY="stand-in")
        print(f"first step: {first_step_seconds():.1f} s cold, {first_step_seconds():.1f} s warm", flush=True)
        with Agent(LOCAL_MODEL, max_steps=6, memory="buffer") as agent:
            with recording(warming):
                timed_tasks(agent, warm_up)
            with recording(calls):
                ours, right = timed_tasks(agent, tasks)
            print(f"agent: {ours:.2f} s a task, {right} of {len(tasks)} right, {len(calls)} model calls")
            resident = int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
            weights = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
            print(f"resident: {resident / 1e9:.2f} GB, {resident / weights:.2f} times the bf16 weights")
            turns = first_token_seconds(agent)
            early, late = median(turns[1:4]), median(turns[-3:])
            print(f"first token: {turns[1]:.2f} s at turn 2, {turns[-1]:.2f} s at turn 30")
            print(
                f"  medians of turns 2-4 and 28-30: {early:.2f} s and {late:.2f} s, {late / early:.2f} times",
                flush=True,
            )
        del agent
        gc.collect()
        if arguments.llama_server:
            port = free_port()
            command = [arguments.llama_server, "-m", arguments.gguf, "--host", "127.0.0.1", "--port", str(port)]
            with running([*command, "--jinja", "--offline", "-np", "3", "-c", "12288"], port, "/health") as url:
                server_seconds(url, warming)
                theirs = server_seconds(url, calls) / len(tasks)
                print(f"llama-server, same prompts: {theirs:.2f} s a task, {theirs / ours:.2f} times as long")
                options: Any = {"protocol": "react", "max_steps": 6, "temperature": 0, "max_tokens": 300}
                with Agent("openai:local", base_url=f"{url}/v1", **options) as served:
                    timed_tasks(served, warm_up)
                    theirs, right = timed_tasks(served, tasks)
                print(
                    f"agent over llama-server: {theirs:.2f} s a task, {theirs / ours:.2f} times, {right} right",
                    flush=True,
                )
    total, dtype = generate_seconds(folder, calls)
    print(f"generate, {dtype}: {total / len(tasks):.1f} s a task, {total / len(tasks) / ours:.1f} times as long")


if __name__ == "__main__":
    main()

"""The local model's start, memory, int4, and its speed on a busy machine and with several questions. Linux only.

python -m benchmarks.speed [QUESTIONS …]

Each folder has a tasks.jsonl, and may have a pages.jsonl. All but the last figure come from the first folder.
With no folder, only the start is measured.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median
from subprocess import DEVNULL, PIPE
from typing import Any

from openai import OpenAI

from agent.config.paths import bundled, default_home, warm_sockets
from agent.config.providers import LOCAL_MODEL
from agent.core.monitor import Monitor
from agent.engine.link import PACKAGE, ask_each
from agent.models.local.model import LocalModel
from benchmarks import transcripts
from benchmarks.processes import AGENT, free_port, measure, running

PROMPT_TOKENS, PASSES = 512, 32
Rates = tuple[float, float]  # tokens a second: reading a prompt afresh, and then one token a pass
_MODEL = ["-m", LOCAL_MODEL, "--device", "cpu"]
_GREETING = [*AGENT, "ask", *_MODEL, "--max-tokens", "1", "Hi"]
_KEPT_WARM = ["env", "AGENT_KEEP_WARM_MINUTES=5"]
_CUT_SHORT = 3  # the exit code of a reply that met its limit
_QUESTIONS_IN_A_BATCH, _QUESTIONS_WHEN_BUSY = 8, 3


def rates(chat: LocalModel, prompt: list[int]) -> Rates:
    chat.readers.clear()
    with chat.readers.lend("", []) as reader:
        tokens, marks = list(prompt), [time.perf_counter()]
        for _ in range(1 + PASSES):
            tokens.append(int(reader.logits(tokens, 1, Monitor()).numpy().argmax()))
            marks.append(time.perf_counter())
    return len(prompt) / (marks[1] - marks[0]), PASSES / (marks[-1] - marks[1])


def compare_rates(ours: Callable[[], Rates], theirs: Callable[[], Rates], rounds: int) -> float:
    """They take turns, since a shared machine's speed drifts. Returns our passes a second."""
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    for n, name in enumerate(("Reading a prompt", "One token a pass")):
        own, other = (median(pair[side][n] for pair in pairs) for side in (0, 1))
        ratios = sorted(pair[0][n] / pair[1][n] for pair in pairs)
        spread = f"{median(ratios):.2f} times as fast, from {ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{name}: {own:.1f} tokens a second beside {other:.1f}, {spread}")
    return own


def start() -> None:
    """To the answer's first token, which comes after the model has chosen to use no tool."""
    for folder in (PACKAGE, bundled("tools")):  # as installing does
        compileall.compile_dir(folder, quiet=1)
    rounds = []
    for _ in range(6):
        _tell_warm_model("stop")
        importing = measure([sys.executable, "-c", "import torch, transformers"])[0]
        rounds.append((importing, _first_token(), _first_token()))
    _tell_warm_model("stop")
    del rounds[0]  # it fills the caches
    print(f"Importing torch and transformers: {median(each[0] for each in rounds):.2f} s")
    for n, name in enumerate(("The first ask, with warm files", "A second ask"), 1):
        ratios = sorted(each[n] / each[0] for each in rounds)
        spread = f"{median(ratios):.2f} times as long, from {ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{name}, to the first token: {median(each[n] for each in rounds):.2f} s, {spread}")


def _first_token() -> float:
    started = time.perf_counter()
    with subprocess.Popen([*_KEPT_WARM, *_GREETING, "-q"], stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL) as process:
        if not (process.stdout and process.stdout.readline()):
            sys.exit(f"{_GREETING} gave no answer.")
        return time.perf_counter() - started


def _tell_warm_model(request: str) -> list[Any]:
    return ask_each(warm_sockets(default_home()), request)


def preparing() -> None:
    with tempfile.TemporaryDirectory() as home:
        cold = measure(["env", f"AGENT_HOME={home}", *_GREETING], _CUT_SHORT)
    print(f"The start that prepares the weights: {cold[0]:.0f} s and {_gigabytes(cold)}")


def memory(question: str) -> None:
    for quantize in ("auto", "int4"):
        *_, warm = (measure([*AGENT, "ask", *_MODEL, "--quantize", quantize, question]) for _ in range(2))
        print(f"A question with --quantize {quantize}, in one process: {warm[0]:.0f} s and {_gigabytes(warm)}")
    command = measure([*_KEPT_WARM, *AGENT, "ask", *_MODEL, question])
    (status,) = _tell_warm_model("status")
    _tell_warm_model("stop")
    print(f"Kept warm: {status['memory_bytes'] / 1e9:.2f} GB afterwards, and the command's {_gigabytes(command)}")


def at_once(name: str, questions: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "questions.jsonl"
        file.write_text("".join(f"{json.dumps({'question': text})}\n" for text in questions), encoding="utf-8")
        command = [*AGENT, "batch", str(file), "-o", f"{folder}/answers.jsonl", *_MODEL, "--fresh", "--jobs"]
        one, four = (measure([*command, jobs], _CUT_SHORT) for jobs in "14")
    ratio = f"{one[0] / four[0]:.2f} times the throughput"
    print(f"{name}, four at once: {four[0]:.0f} s beside {one[0]:.0f} s, {ratio}, and {_gigabytes(four)}")


def served_at_once(name: str, questions: list[str]) -> None:
    port = free_port()
    with running([*AGENT, "serve", "--port", str(port), *_MODEL], port, "/health") as url:
        client = OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)

        def ask(question: str) -> None:
            client.chat.completions.create(model="agent", messages=[{"role": "user", "content": question}])

        def seconds(clients: int) -> float:
            started = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                list(pool.map(ask, questions))
            return time.perf_counter() - started

        ask("Hi")  # the weights are read by then
        four, one = seconds(4), seconds(1)
    print(f"{name}, four clients of serve: {four:.0f} s beside {one:.0f} s, {one / four:.2f} times the throughput")


def when_busy(questions: list[str]) -> list[int]:
    """Returns a prompt of theirs."""
    calls, alone = transcripts.record(questions)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            _, beside = transcripts.record(questions)
        finally:
            other.kill()
    slowed, quiet = mean(beside), mean(alone)
    print(f"Beside a busy process: {slowed:.1f} s a question, and {quiet:.1f} s alone, {slowed / quiet:.2f} times")
    return max((call.prompt for call in calls), key=len)[-PROMPT_TOKENS:]


def int4(prompt: list[int]) -> None:
    print("int4, beside int8")
    narrow, wide = (partial(rates, transcripts.local_model(quantize=each), prompt) for each in ("int4", "auto"))
    compare_rates(narrow, wide, rounds=3)


def _gigabytes(measured: tuple[float, int]) -> str:
    return f"{measured[1] * 1024 / 1e9:.2f} GB at the peak"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path, nargs="*")
    folders = parser.parse_args().questions
    os.environ["AGENT_KEEP_WARM_MINUTES"] = "0"  # or a command's time and memory would leave out the model's
    # A child's peak includes its parent's, so the commands come before this process loads the model.
    start()
    if not folders:
        return
    preparing()
    with transcripts.questions_in(folders[0]) as questions:
        memory(questions[0])
    for folder in folders:
        with transcripts.questions_in(folder) as questions:
            at_once(folder.name, questions[:_QUESTIONS_IN_A_BATCH])
            served_at_once(folder.name, questions[:_QUESTIONS_IN_A_BATCH])
    with transcripts.questions_in(folders[0]) as questions:
        prompt = when_busy(questions[:_QUESTIONS_WHEN_BUSY])
    int4(prompt)


if __name__ == "__main__":
    main()

"""The local model's start, memory, int4, and its speed on a busy machine and with several questions. Linux only.

python -m benchmarks.speed QUESTIONS [QUESTIONS …]

Each folder has a tasks.jsonl, and may have a pages.jsonl. All but the last figure come from the first folder.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from openai import OpenAI

from agent.config.providers import LOCAL_MODEL
from agent.core.monitor import Monitor
from agent.models.local.chat_model import LocalChatModel
from benchmarks import transcripts
from benchmarks.processes import AGENT, free_port, measure, running

PROMPT_TOKENS, PASSES = 512, 32
Rates = tuple[float, float]  # tokens a second: reading a prompt afresh, and then one token a pass
_MODEL = ["-m", LOCAL_MODEL, "--device", "cpu"]
_GREETING = [*AGENT, "ask", *_MODEL, "--max-tokens", "1", "Hi"]
_CUT_SHORT = 3  # the exit code of a reply that met its limit
_QUESTIONS_IN_A_BATCH, _QUESTIONS_WHEN_BUSY = 8, 3


def rates(chat: LocalChatModel, prompt: list[int]) -> Rates:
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
    with tempfile.TemporaryDirectory() as home:
        cold = measure(["env", f"AGENT_HOME={home}", *_GREETING], _CUT_SHORT)
    print(f"The first start: {cold[0]:.0f} s and {_gigabytes(cold)}")
    imports = [sys.executable, "-c", "import torch, transformers"]
    pairs = [(measure(_GREETING, _CUT_SHORT)[0], measure(imports)[0]) for _ in range(6)][1:]
    warm, importing = (median(seconds) for seconds in zip(*pairs, strict=True))
    print(f"A warm start: {warm:.1f} s beside {importing:.1f} s, {warm / importing:.2f} times as long")


def memory(question: str) -> None:
    for quantize in ("auto", "int4"):
        *_, warm = (measure([*AGENT, "ask", *_MODEL, "--quantize", quantize, question]) for _ in range(2))
        print(f"A question with --quantize {quantize}, warm: {warm[0]:.0f} s and {_gigabytes(warm)}")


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
    print(f"Beside a busy process: {beside:.1f} s a question, and {alone:.1f} s alone, {beside / alone:.2f} times")
    return max((call.prompt for call in calls), key=len)[-PROMPT_TOKENS:]


def int4(prompt: list[int]) -> None:
    print("int4, beside int8")
    narrow, wide = (partial(rates, transcripts.local_model(quantize=each), prompt) for each in ("int4", "auto"))
    compare_rates(narrow, wide, rounds=3)


def _gigabytes(measured: tuple[float, int]) -> str:
    return f"{measured[1] * 1024 / 1e9:.2f} GB at the peak"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path, nargs="+")
    folders = parser.parse_args().questions
    # A child's peak includes its parent's, so the commands come before this process loads the model.
    start()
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

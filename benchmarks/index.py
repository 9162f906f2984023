"""What the index of --docs costs: to build, to ask again, and with ten times the files.

python -m benchmarks.index [--files 1000]

Each file has 20,000 characters of made-up words, as unevenly common as a language's.
"""

import argparse
import random
import string
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import psutil

from agent import Agent
from agent.events import ToolCalled, ToolFinished
from agent.testing import ScriptedModel, call
from benchmarks.processes import AGENT

_CHARACTERS, _VOCABULARY = 20_000, 50_000
_chance = random.Random(0)
_WORDS = ["".join(_chance.choices(string.ascii_lowercase, k=_chance.randint(3, 9))) for _ in range(_VOCABULARY)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(10, _VOCABULARY + 10)))


def sentence() -> str:
    return " ".join(_chance.choices(_WORDS, cum_weights=_WEIGHTS, k=12)) + "."


def write_files(folder: Path, count: int) -> None:
    for number in range(count):
        sections = (f"## {sentence()[:30]}\n\n{' '.join(sentence() for _ in range(12))}\n\n" for _ in range(22))
        file = folder / str(number // 100) / f"{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(sections)[:_CHARACTERS], "utf-8")


def question(folder: Path, home: Path) -> tuple[float, float]:
    """Seconds for all of it, with a new Agent, and for its search."""
    start, marks = time.perf_counter(), []
    with Agent(ScriptedModel([call("docs", query=sentence()), "Done."]), docs=[folder], home=home) as agent:
        for event in agent.stream("Look it up"):
            if isinstance(event, ToolCalled | ToolFinished):
                marks.append(time.perf_counter())
            if isinstance(event, ToolFinished) and not event.step.observation.startswith("[1]"):
                raise SystemExit(event.step.observation)
    return time.perf_counter() - start, marks[1] - marks[0]


def build(folder: Path, home: Path) -> tuple[float, float]:
    """Seconds, and the most megabytes that the command and its workers held together."""
    start, most = time.perf_counter(), 0
    environment = psutil.Process().environ() | {"AGENT_HOME": str(home)}
    with psutil.Popen([*AGENT, "index", "-q", str(folder)], env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                most = max(most, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit("agent index failed.")
    return time.perf_counter() - start, most / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch:
        one, few, many, home, other = (Path(scratch, name) for name in ("one", "few", "many", "home", "other"))
        for folder, files in ((one, 1), (few, count), (many, 10 * count)):
            write_files(folder, files)
        question(one, home)  # the imports
        (first, _), (second, search) = question(few, home), question(few, home)
        print(f"{count:,} files: first question {first:.1f} s, second {second:.2f} s ({second / first:.1%})", end="")
        print(f", its search {search:.2f} s")
        (short, small), (long, large) = build(few, other), build(many, other)
        print(f"Ten times the files: {short:.1f} s to {long:.1f} s ({long / short:.1f}x)", end="")
        print(f", {small:.0f} MB to {large:.0f} MB ({large / small:.2f}x), search {question(many, other)[1]:.2f} s")


if __name__ == "__main__":
    main()

"""What the runner itself costs, with a model that answers at once.

python -m benchmarks.overhead [--llm path/to/llm]
"""

import argparse
import compileall
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from langchain_core.messages import AIMessage, HumanMessage

import agent
from agent.store import Store
from benchmarks.processes import AGENT, measure
from benchmarks.standins import Json, Response, completion, serve

ROUNDS, LONG_RUN, LARGE_STORE = 7, 40, 20_000
_asked_at: list[float] = []


def respond(path: str, request: Json) -> Response:
    """The question is the number of steps to take."""
    _asked_at.append(time.perf_counter())
    wanted = next(int(message["content"]) for message in request["messages"] if message["role"] == "user")
    done = sum(message["role"] == "tool" for message in request["messages"])
    return (
        completion(request, "Done.")
        if done == wanted
        else completion(request, calls=[("calculator", {"expression": f"{done}+1"})])
    )


def medians(commands: dict[str, list[str]]) -> dict[str, float]:
    """The commands take turns, so that a slow moment hits them alike."""
    rounds = [{name: measure(command)[0] for name, command in commands.items()} for _ in range(ROUNDS + 1)]
    return {name: median(times[name] for times in rounds[1:]) for name in commands}


def step_seconds(command: list[str]) -> float:
    """Timed at the server, from the second request to the last."""
    times = []
    for _ in range(3):
        _asked_at.clear()
        measure([*command, str(LONG_RUN)])
        times.append((_asked_at[-1] - _asked_at[1]) / (LONG_RUN - 1))
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--llm", help="the command of Simon Willison's llm, to compare --help with")
    llm = parser.parse_args().llm
    compileall.compile_dir(Path(agent.__file__).parent, quiet=1)  # as pip does for the libraries
    ours = [*AGENT, "ask", "-m", "openai:stand-in", "--max-steps", str(LONG_RUN)]
    bare = [sys.executable, str(Path(__file__).with_name("bare_agent.py"))]
    with tempfile.TemporaryDirectory() as home, serve(respond) as url:
        os.environ.update(AGENT_HOME=home, LLM_USER_PATH=home, OPENAI_BASE_URL=f"{url}/v1", OPENAI_API_KEY="stand-in")
        run = medians({"agent": [*ours, "3"], "bare": [*bare, "3"]})
        print(f"three steps: {run['agent']:.2f} s, bare {run['bare']:.2f} s, {run['agent'] / run['bare']:.2f} times")
        step, bare_step = step_seconds(ours), step_seconds(bare)
        print(f"a further step: {step * 1000:.1f} ms, bare {bare_step * 1000:.1f} ms, {step / bare_step:.2f} times")
        with closing(Store(Path(home))) as store:
            store.sessions.add("old", [m for n in range(LARGE_STORE) for m in (HumanMessage(f"q{n}"), AIMessage("a"))])
        print(f"  with {LARGE_STORE:,} runs in the store: {step_seconds(ours) / step:.2f} times as long")
        if llm:
            shown = medians({"agent": [*AGENT, "--help"], "llm": [llm, "--help"]})
            print(
                f"--help: {shown['agent']:.3f} s, llm {shown['llm']:.2f} s, {shown['agent'] / shown['llm']:.2f} times"
            )


if __name__ == "__main__":
    main()

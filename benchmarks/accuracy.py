"""Accuracy of a local model in an invented world, by `agent eval`.

python -m benchmarks.accuracy held_out --per-family 20
python -m benchmarks.accuracy tuning -- --guidance none

A part is a file in wordings/, or a folder with tasks.jsonl and pages.jsonl. Options after `--` go to `agent eval`.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from agent.cli.main import run
from agent.config.providers import LOCAL_MODEL
from benchmarks import own_tools
from benchmarks.standins import search_engine, serve
from benchmarks.tasks import Task, World, write_tasks

TODAY = "Monday, 2026-03-02"
HOME = Path(tempfile.gettempdir()) / "agent-accuracy"


def read_part(part: str, per_family: int) -> tuple[list[Task], list[dict[str, str]]]:
    if not Path(part).is_dir():
        world = World(part)
        return world.tasks(per_family), world.pages
    tasks, pages = (
        [json.loads(line) for line in (Path(part) / name).read_text(encoding="utf-8").splitlines() if line]
        for name in ("tasks.jsonl", "pages.jsonl")
    )
    return [Task(task["family"], task["question"], task["expected"]) for task in tasks], pages


def evaluate(tasks: list[Task], pages: list[dict[str, str]], options: list[str]) -> None:
    environment = {"SERPAPI_API_KEY": "stand-in", "AGENT_MODEL": LOCAL_MODEL, "AGENT_HOME": str(HOME)}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(search_engine(pages)) as search,
        patch.dict(os.environ, environment, SERPAPI_BASE_URL=search),
        patch("agent.loop.runner.today", lambda: TODAY),
    ):
        common = [task for task in tasks if task.family != "own_tool"]
        own = [task for task in tasks if task.family == "own_tool"]
        for group, tools in ((common, []), (own, ["--add-tool", own_tools.__file__])):
            if group:
                file = write_tasks(group, Path(folder) / "tasks.jsonl")
                if code := run(["eval", str(file), "-q", "--max-steps", "6", *tools, *options]):
                    sys.exit(code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+")
    parser.add_argument("--per-family", type=int, default=20)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    for part in arguments.parts:
        print(f"\n{part}", flush=True)
        tasks, pages = read_part(part, arguments.per_family)
        evaluate(tasks[:: arguments.every], pages, sys.argv[split + 1 :])


if __name__ == "__main__":
    main()

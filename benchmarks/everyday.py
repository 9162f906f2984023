"""Forty ordinary turns, half of them Japanese. It prints the replies, to be read: nothing is scored.

python -m benchmarks.everyday [MODEL]
"""

import sys
import tomllib
from pathlib import Path
from typing import Any
from uuid import uuid4

from agent import Agent
from agent.config.providers import LOCAL_MODEL
from benchmarks import own_tools
from benchmarks.accuracy import HOME
from benchmarks.standins import search_engine, serve

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def transcript(conversation: dict[str, Any], model: str, search_url: str) -> str:
    tools = ["calculator", "search"]
    if conversation.get("own_tools"):
        tools.append(own_tools.__file__)
    options: dict[str, Any] = {"serpapi_base_url": search_url, "serpapi_api_key": "stand-in", "home": HOME}
    lines = []
    with Agent(model, tools, session=uuid4().hex, system=conversation.get("system"), **options) as agent:
        for turn in conversation["turns"]:
            result = agent.ask(turn)
            lines += [f"> {turn}", *(f"  {step.tool} {step.input}" for step in result.steps)]
            lines.append(str(result.answer or result.error))
    return "\n".join(lines)


def main() -> None:
    model = sys.argv[1] if sys.argv[1:] else LOCAL_MODEL
    with serve(search_engine(CASES["pages"])) as url:
        for conversation in CASES["conversation"]:
            print(transcript(conversation, model, url), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

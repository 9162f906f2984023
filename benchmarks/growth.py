"""How the time grows with ten times the input. About ten times is right.

python -m benchmarks.growth
"""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from langchain_core.language_models.chat_models import BaseChatModel, generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from agent import Agent
from agent.config.loading import load_settings
from agent.config.prompts import Prompts
from agent.evidence.figures import unsupported
from agent.server.wire import ChatRequest
from tools.calculator import calculate

Work = Callable[[], object]


def long_number(size: int) -> Work:
    return lambda: calculate(f"{'9' * size} + 1")


def long_sum(size: int) -> Work:
    return lambda: calculate("+".join(["1,000"] * (size // 6)))


class Streaming(BaseChatModel):
    lines: int

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self

    def _generate(self, *given: Any, **options: Any) -> ChatResult:
        return generate_from_stream(self._stream())

    def _stream(self, *given: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        for word in ["Final Answer: ", *["Some ", "words ", "on ", "a ", "line.\n"] * self.lines]:
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))


def streamed(protocol: str, size: int) -> Work:
    def ask() -> None:
        with tempfile.TemporaryDirectory() as home:
            Agent(Streaming(lines=size // 5), ["calculator"], protocol=protocol, home=home).invoke("Go")

    return ask


def figures(size: int) -> Work:
    given, claimed = (" ".join(str(start + 7 * n) for n in range(size)) for start in (1_000_001, 5_000_001))
    return lambda: unsupported(claimed, [given])


def served_history(size: int) -> Work:
    call = {"id": "1", "type": "function", "function": {"name": "calculator", "arguments": "{}"}}
    step = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "1"}]
    body = json.dumps({"messages": [*step * size, {"role": "user", "content": "Go"}]}).encode()
    return lambda: ChatRequest.read(body).question_and_history(Prompts(load_settings()))


def seconds(work: Work) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def main() -> None:
    jobs: dict[str, tuple[Callable[[int], Work], int]] = {
        "digits for the calculator": (long_number, 390),
        "characters of a sum": (long_sum, 180),
        "words streamed": (partial(streamed, "native"), 2000),
        "words streamed in ReAct text": (partial(streamed, "react"), 2000),
        "figures checked": (figures, 1000),
        "steps of a served history": (served_history, 1000),
    }
    for name, (prepare, size) in jobs.items():
        small, large = seconds(prepare(size)), seconds(prepare(10 * size))
        print(f"{10 * size:,} {name}: {large:.3f} s, {large / small:.1f} times as long as {size:,}")


if __name__ == "__main__":
    main()

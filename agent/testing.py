"""Testing an agent, or a tool, with no server and no key."""

import atexit
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, PrivateAttr, SkipValidation

from agent.api.agent import Agent, Tool
from agent.config.settings import OWNER
from agent.core.errors import AgentError
from agent.events import Step
from agent.messages.transcript import new_call_id

__all__ = ["ScriptedModel", "call", "run_tool"]

Reply = str | AIMessage | Sequence[AIMessage]


def call(tool: str, /, **arguments: Any) -> AIMessage:
    """A reply that calls a tool. A list of them is one reply with several calls."""
    return AIMessage("", tool_calls=[ToolCall(name=tool, args=arguments, id=new_call_id())])


@cache
def _shared_cache() -> Path:
    folder = tempfile.mkdtemp(prefix="agent-test-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _scratch_home() -> Path:
    """Those of one process share their caches, so that a folder is indexed once and not for each test."""
    home = Path(tempfile.mkdtemp(prefix="agent-test-"))
    with suppress(OSError):  # Windows may allow no link
        (home / "cache").symlink_to(_shared_cache(), target_is_directory=True)
    return home


class ScriptedModel(BaseChatModel):
    """Gives its replies in order. Each may also be a function of the messages. `requests` holds what it was sent.

    An `Agent` with this model has a scratch home, unless it is given `home=`.
    """

    replies: SkipValidation[list[Reply | Callable[[list[BaseMessage]], Reply]]]
    requests: SkipValidation[list[list[BaseMessage]]] = Field(default_factory=list)
    scratch_home: Path = Field(default_factory=_scratch_home)
    profile: ModelProfile | None = ModelProfile(max_input_tokens=128_000)
    is_free: ClassVar[bool] = True
    _taking: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, replies: Sequence[Reply | Callable[[list[BaseMessage]], Reply]] = (), **options: Any) -> None:
        super().__init__(**{"replies": [replies] if isinstance(replies, str) else list(replies), **options})
        if "scratch_home" not in options:
            weakref.finalize(self, shutil.rmtree, self.scratch_home, ignore_errors=True)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        with self._taking:
            self.requests.append(messages)
            if (calls := len(self.requests)) > len(self.replies):
                raise AgentError(f"The ScriptedModel was called {calls} times, and has {len(self.replies)} replies.")
            scripted = self.replies[calls - 1]
        reply = scripted(messages) if callable(scripted) else scripted
        if isinstance(reply, str):
            reply = AIMessage(reply)
        elif not isinstance(reply, AIMessage):
            reply = AIMessage("", tool_calls=[made for each in reply for made in each.tool_calls])
        return ChatResult(generations=[ChatGeneration(message=reply.model_copy())])


def run_tool(tool: Tool, arguments: dict[str, Any] | None = None, /, *, deps: Any = None, **settings: Any) -> Step:
    """Call one tool as a run would, so that `context()` works. One that asks for confirmation is approved."""
    model = ScriptedModel()
    with Agent(model, [tool], **{"yes": True, "user": OWNER, "max_steps": 1, **settings}) as agent:
        name = getattr(tool, "name", None) or getattr(tool, "__name__", None) or agent.tools[0].name
        model.replies = [call(name, **arguments or {}), "Done."]
        result = agent.ask("Call the tool.", deps=deps)
    if not result.steps:
        raise AgentError(result.error)
    return result.steps[0]

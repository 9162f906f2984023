"""Counting the calls that a middleware or a tool makes to a LangChain model of its own."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

Finish = Callable[[AIMessage, float], None]  # is given the reply, and its seconds
Begin = Callable[[str, list[BaseMessage]], Finish]  # is given the model's name and the prompt


class OtherCalls(BaseCallbackHandler):
    raise_error = run_inline = ignore_chain = ignore_agent = ignore_retriever = True

    def __init__(self, begin: Begin) -> None:
        self._begin = begin
        self._going: dict[UUID, tuple[Finish, float]] = {}

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **about: Any) -> None:
        if _counter.get() is not self:  # LangChain has passed it down to a call that is counted elsewhere
            return
        name = (about.get("metadata") or {}).get("ls_model_name") or serialized.get("name", "")
        self._going[about["run_id"]] = self._begin(str(name), messages[0]), time.monotonic()

    def on_llm_start(self, serialized: Any, prompts: list[str], **about: Any) -> None:
        self.on_chat_model_start(serialized, [[HumanMessage(prompts[0])]], **about)

    def on_llm_end(self, response: LLMResult, **about: Any) -> None:
        if about["run_id"] not in self._going:
            return
        finish, started = self._going.pop(about["run_id"])
        first = response.generations[0][0]
        message = getattr(first, "message", None)
        reply = AIMessage(
            first.text,
            tool_calls=getattr(message, "tool_calls", []),
            usage_metadata=getattr(message, "usage_metadata", None),
            response_metadata={"finish_reason": "stop"},
        )
        finish(reply, time.monotonic() - started)


_counter: ContextVar[OtherCalls | None] = ContextVar("other_calls", default=None)
# LangChain gives it to every model that is called while it is set, whatever config the caller passes.
register_configure_hook(_counter, inheritable=False)


@contextmanager
def counted_by(counter: OtherCalls | None) -> Iterator[None]:
    token = _counter.set(counter)
    try:
        yield
    finally:
        _counter.reset(token)

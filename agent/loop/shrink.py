"""When the context overflows, send less until the model takes it.

The limit that a server states isn't used: servers count differently, and some state the wrong one.
"""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from agent.errors import ContextOverflow, QuestionTooLong
from agent.loop.protocol import Handler
from agent.prompts import Prompts
from agent.scope import Scope
from agent.text import shorten
from agent.transcript import is_recalled, readable

_SHORTEST_OBSERVATION = 60


class Shrink(AgentMiddleware[Any, Any]):
    def __init__(self, prompts: Prompts, scope: Scope) -> None:
        self._prompts, self._scope = prompts, scope
        self._allowance: int | None = None  # characters of memory and observations; kept for later steps

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        messages = self._fitted(request.messages)
        while True:
            try:
                return handler(request.override(messages=messages))
            except ContextOverflow as overflow:
                sent = _flexible_size(messages)
                self._allowance = sent // 2
                messages = self._fitted(request.messages)
                if _flexible_size(messages) >= sent:
                    what = "The question and its steps are" if sent else "The question alone is"
                    raise QuestionTooLong(
                        f"{what} too long for the model's context ({overflow}). "
                        "Shorten it, or use a model or server with a longer context."
                    ) from overflow
                self._scope.warn_once("The model's context is full, so observations and memory are being shortened.")

    def _fitted(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        if self._allowance is None:
            return list(messages)
        recalled = [message for message in messages if is_recalled(message)]
        own = [message for message in messages if not is_recalled(message)]
        # Each side gets half, and whatever the other doesn't need.
        room = max(self._allowance // 2, self._allowance - _flexible_size(own))
        recalled = self._cut_observations(recalled, room // 2)
        while _flexible_size(recalled) > room:
            later = (n for n, message in enumerate(recalled) if n and isinstance(message, HumanMessage))
            recalled = recalled[next(later, len(recalled)) :]
        return [*recalled, *self._cut_observations(own, self._allowance - _flexible_size(recalled))]

    def _cut_observations(self, messages: list[AnyMessage], room: int) -> list[AnyMessage]:
        """Short ones stay whole, and the long ones share what is left."""
        sizes = sorted(len(message.text) for message in messages if isinstance(message, ToolMessage))
        shares = ((room - sum(sizes[:n])) // (len(sizes) - n) for n in range(len(sizes)))
        limit = next((share for share, size in zip(shares, sizes, strict=True) if share < size), room)
        limit = max(limit, _SHORTEST_OBSERVATION)

        def cut(message: ToolMessage) -> ToolMessage:
            text = shorten(message.text, limit, lambda count: self._prompts.render("tool.cut", count=count))
            return message.model_copy(update={"content": min(text, message.text, key=len)})

        return [cut(message) if isinstance(message, ToolMessage) else message for message in messages]


def _flexible_size(messages: Sequence[AnyMessage]) -> int:
    return sum(len(readable(m)) + 1 for m in messages if is_recalled(m) or isinstance(m, ToolMessage))

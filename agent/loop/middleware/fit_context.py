"""When the context overflows, send less until the model takes it.

The limit that a server states isn't used: servers count differently, and some state the wrong one.
"""

from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from weakref import WeakKeyDictionary

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolMessage

from agent.config.prompts import Prompts
from agent.core.errors import ContextOverflow, QuestionTooLong
from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, run_of
from agent.messages.transcript import RECALLED, is_recalled, readable
from agent.text.strings import shorten

_SHORTEST_OBSERVATION = 60


class FitContext(Middleware):
    def __init__(self) -> None:
        # The characters of memory and observations that each run may send, once it has overflowed.
        self._allowances: WeakKeyDictionary[RunContext, int] = WeakKeyDictionary()

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        messages = _fitted(request.messages, self._allowances.get(run), run.prompts)
        while True:
            try:
                return handler(request.override(messages=messages))
            except ContextOverflow as overflow:
                sent = _flexible_size(messages)
                self._allowances[run] = sent // 2
                messages = _fitted(request.messages, sent // 2, run.prompts)
                if _flexible_size(messages) >= sent:
                    what = "The question and its steps are" if sent else "The question alone is"
                    raise QuestionTooLong(
                        f"{what} too long for the model's context ({overflow}). "
                        "Shorten it, or use a model or server with a longer context."
                    ) from overflow
                run.warn_once("The model's context is full, so observations and memory are being shortened.")


def _fitted(messages: Sequence[AnyMessage], allowance: int | None, prompts: Prompts) -> list[AnyMessage]:
    if allowance is None:
        return list(messages)
    own = [message for message in messages if not is_recalled(message)]
    # Each side gets half, and whatever the other doesn't need.
    room = max(allowance // 2, allowance - _flexible_size(own))
    recalled = deque(_cut_observations(list(filter(is_recalled, messages)), room // 2, prompts))
    if (excess := _flexible_size(recalled) - room) > 0:
        while recalled and (excess > 0 or not isinstance(recalled[0], HumanMessage)):
            excess -= _flexible_size([recalled.popleft()])
        recalled.appendleft(SystemMessage(prompts.render("memory.left_out"), additional_kwargs={RECALLED: True}))
    return [*recalled, *_cut_observations(own, allowance - _flexible_size(recalled), prompts)]


def _cut_observations(messages: list[AnyMessage], room: int, prompts: Prompts) -> list[AnyMessage]:
    """Short ones stay whole, and the long ones share what is left."""
    sizes = sorted(len(message.text) for message in messages if isinstance(message, ToolMessage))
    taken = accumulate(sizes, initial=0)
    shares = ((room - next(taken)) // (len(sizes) - n) for n in range(len(sizes)))
    limit = next((share for share, size in zip(shares, sizes, strict=True) if share < size), room)
    limit = max(limit, _SHORTEST_OBSERVATION)

    def cut(message: ToolMessage) -> ToolMessage:
        text = shorten(message.text, limit, lambda count: prompts.render("tool.cut", count=count))
        return message.model_copy(update={"content": min(text, message.text, key=len)})

    return [cut(message) if isinstance(message, ToolMessage) else message for message in messages]


def _flexible_size(messages: Sequence[AnyMessage]) -> int:
    return sum(len(readable(m)) + 1 for m in messages if is_recalled(m) or isinstance(m, ToolMessage))

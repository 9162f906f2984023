"""Ending a run that takes too many steps or repeats itself, with a last try at an answer."""

from collections.abc import Collection, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, HumanMessage

from agent.errors import AgentError, LimitReached
from agent.loop.protocol import MUST_ANSWER, Handler, reply_of
from agent.loop.repeats import REPEATS_ALLOWED, repeats
from agent.prompts import Prompts
from agent.react.parse import parse
from agent.react.steps import Answer, Tools
from agent.text import one_line
from agent.transcript import steps_in

_FINDINGS = 5


class Limits(AgentMiddleware[Any, Any]):
    def __init__(self, max_steps: int, tools: Tools, repeatable: Collection[str], prompts: Prompts) -> None:
        self._max_steps, self._signatures, self._repeatable, self._prompts = (
            max_steps,
            tools,
            repeatable,
            prompts,
        )

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        response = handler(request)
        if not reply_of(response).tool_calls:
            return response
        turns = repeats([*request.messages, reply_of(response)], self._repeatable)
        if len(turns) > self._max_steps:
            reason = f"Reached --max-steps {self._max_steps}."
        elif sum(map(bool, turns)) > REPEATS_ALLOWED:
            reason = "The model kept repeating the same tool calls."
        else:
            return response
        raise LimitReached(reason, self._last_answer(request, handler))

    def _last_answer(self, request: ModelRequest[Any], handler: Handler) -> str:
        messages = [*request.messages, HumanMessage(self._prompts.render("limit.answer_now"))]
        try:
            reply = reply_of(handler(request.override(messages=messages, model_settings={MUST_ANSWER: True})))
        except LimitReached as limit:
            return limit.answer
        except AgentError:
            return ""
        # Denied its tools, a model may write a call out as text.
        reading = None if reply.tool_calls else parse(reply.text, self._signatures)
        return reading.text if isinstance(reading, Answer) else ""


def findings(messages: Sequence[BaseMessage], prompts: Prompts) -> str:
    """The best effort when the model can't be asked again."""
    known = dict.fromkeys(one_line(step.observation, 300) for step in steps_in(messages) if not step.error)
    return prompts.render("limit.findings", observations=list(known)[-_FINDINGS:])

"""With --schema, sending an answer back until it is JSON that fits."""

import json
import re
from decimal import Decimal
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from agent.errors import AgentError
from agent.loop.protocol import Handler, reply_of
from agent.prompts import Prompts
from agent.schemas import violation

RETRIES = 2


class SchemaAnswer(AgentMiddleware[Any, Any]):
    def __init__(self, schema: dict[str, Any], prompts: Prompts) -> None:
        self._schema, self._prompts = schema, prompts

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        for _ in range(RETRIES + 1):
            response = handler(request)
            if (reply := reply_of(response)).tool_calls:
                return response
            try:
                value, text = _json_in(reply.text)
                if not (problem := violation(value, self._schema, check_formats=True)):
                    return ModelResponse(result=[reply.model_copy(update={"content": text})])
            except ValueError as error:
                problem = str(error)
            again: list[AnyMessage] = [
                AIMessage(reply.text),
                HumanMessage(self._prompts.render("repair.schema", problem=problem)),
            ]
            request = request.override(messages=[*request.messages, *again])
        raise AgentError(f"The answer broke --schema {RETRIES + 1} times ({problem}). Try a stronger model.")


def _json_in(reply: str) -> tuple[Any, str]:
    """The value, and its text on one line."""
    fenced = re.search(r"^```\w*\n(.*?)\n```", reply, re.DOTALL | re.MULTILINE)
    after_a_lead = re.fullmatch(r'[^"{\[]+:\s*([{\[].*[}\]])\s*', reply, re.DOTALL)
    source = found[1] if (found := fenced or after_a_lead) else reply
    value = json.loads(source)
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    is_exact = json.loads(text, parse_float=Decimal) == json.loads(source, parse_float=Decimal)
    return value, text if is_exact else re.sub(r"\s*\n\s*", " ", source.strip())

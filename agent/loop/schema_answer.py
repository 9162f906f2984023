"""With --schema, sending an answer back until it is JSON that fits."""

import json
import re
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
            fenced = re.search(r"^```\w*\n(.*?)\n```", reply.text, re.DOTALL | re.MULTILINE)
            try:
                value = json.loads(fenced[1] if fenced else reply.text)
                text = json.dumps(value, ensure_ascii=False, allow_nan=False)
                if not (problem := violation(value, self._schema)):
                    return ModelResponse(result=[reply.model_copy(update={"content": text})])
            except ValueError as error:
                problem = str(error)
            again: list[AnyMessage] = [
                AIMessage(reply.text),
                HumanMessage(self._prompts.render("repair.schema", problem=problem)),
            ]
            request = request.override(messages=[*request.messages, *again])
        raise AgentError(f"The answer broke --schema {RETRIES + 1} times ({problem}). Try a stronger model.")

"""With --schema, sending an answer back until it is JSON that fits."""

import json
import re
from decimal import Decimal
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel, ValidationError

from agent.config.schemas import violation
from agent.core.errors import AgentError
from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of

RETRIES = 2


class CheckSchema(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if (schema := run.settings.answer_schema) is None:
            return handler(request)
        for _ in range(RETRIES + 1):
            response = handler(request)
            if (reply := reply_of(response)).tool_calls:
                return response
            try:
                value, text = _json_in(reply.text)
                problem = violation(value, schema, check_formats=True) or _objection(run.options.output_type, text)
                if not problem:
                    return Response(result=[reply.model_copy(update={"content": text})])
            except ValueError as error:
                problem = str(error)
            again = HumanMessage(run.prompts.render("repair.schema", problem=problem))
            request = request.override(messages=[*request.messages, AIMessage(reply.text), again])
        raise AgentError(f"The answer broke --schema {RETRIES + 1} times ({problem}). Try a stronger model.")


def _objection(output_type: type[BaseModel] | None, text: str) -> str | None:
    """That of the class's validators, which its JSON Schema doesn't show."""
    try:
        if output_type:
            output_type.model_validate_json(text)
    except ValidationError as error:
        return "; ".join(f"{'.'.join(map(str, ['$', *part['loc']]))}: {part['msg']}" for part in error.errors()[:5])
    return None


def _json_in(reply: str) -> tuple[Any, str]:
    """The value, and its text on one line."""
    fenced = re.search(r"^```\w*\n(.*?)\n```", reply, re.DOTALL | re.MULTILINE)
    after_a_lead = re.fullmatch(r'[^"{\[]+:\s*([{\[].*[}\]])\s*', reply, re.DOTALL)
    source = reply
    if found := fenced or after_a_lead:
        source = found[1]
    value = json.loads(source)
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if json.loads(text, parse_float=Decimal) == json.loads(source, parse_float=Decimal):
        return value, text
    return value, " ".join(filter(None, map(str.strip, source.split("\n"))))  # a float would lose digits

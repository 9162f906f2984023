"""OpenAI's Chat Completions format: reading a request, and writing a reply or an error."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal
from uuid import uuid4

from fastapi.responses import JSONResponse
from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import BaseModel, Field, ValidationError

from agent.config.prompts import Prompts
from agent.config.settings import NOBODY, named_user
from agent.core.errors import UsageError
from agent.events import Result
from agent.evidence.notes import is_json, with_notes
from agent.memory.history import sendable
from agent.messages.attachments import (
    Attachment,
    attached_to,
    other_parts,
    with_images_attached,
    with_other_parts_noted,
)
from agent.store.transfer import read_message
from agent.text.strings import json_text, one_line

MODEL_NAME = "agent"
Json = dict[str, Any]


class ChatRequest(BaseModel):
    """Other fields are ignored: front ends send other sampling options and tools unasked."""

    messages: list[Json] = Field(min_length=1)
    model: str = Field(MODEL_NAME, max_length=200)
    stream: bool | None = False
    stream_options: Json | None = None
    n: Literal[1] | None = 1
    response_format: Json | None = None
    temperature: float | None = Field(None, ge=0, le=2, allow_inf_nan=False)
    user: Any = None
    tool_choice: Any = None
    function_call: Any = None  # the older name of `tool_choice`
    metadata: Any = None

    @classmethod
    def read(cls, body: bytes) -> "ChatRequest":
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}.") from None

    @property
    def forbids_tools(self) -> bool:
        return "none" in (self.tool_choice, self.function_call)

    def settings(self, is_trusted: bool) -> Json:
        """Any account on the machine can call a server that has no token, so its callers get nobody's facts."""
        settings: Json = {} if self.temperature is None else {"temperature": self.temperature}
        if not is_trusted:
            settings["user"] = NOBODY
        elif self.user:
            settings["user"] = named_user(self.user)
        return settings

    def question_and_history(self, prompts: Prompts) -> tuple[str, list[Attachment], list[BaseMessage]]:
        """Front ends send the whole history, so refusing an old attachment would end the conversation for good."""
        *history, last = (with_images_attached(_message(number, item)) for number, item in enumerate(self.messages))
        if other_parts(last):
            place = f"messages.{len(history)}"
            raise UsageError(f"{place}: the agent takes text, and images as data URLs, and no audio or files.")
        if not isinstance(last, HumanMessage):
            raise UsageError("The last message must have the role user.")
        earlier = sendable([with_other_parts_noted(message, prompts) for message in history])
        return str(last.text), attached_to(last), list(earlier)


def _message(number: int, item: Json) -> BaseMessage:
    try:
        message = read_message(item)
    except (KeyError, ValueError, TypeError, AttributeError, NotImplementedError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("For ")[0]
        raise UsageError(f"messages.{number} can't be read: {one_line(cause, 200).rstrip('.')}.") from None
    if isinstance(message.content, str):
        return message
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in message.content]
    text = "\n".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    others = [part for part in parts if part.get("type") != "text"]
    return message.model_copy(update={"content": [text, *others]})


class Reply:
    def __init__(self, model: str, links_to: Callable[[Result], list[dict[str, str]]]) -> None:
        self._links_to = links_to
        self.model, self.id, self.created = model, f"chatcmpl-{uuid4().hex}", int(time.time())

    def whole(self, result: Result) -> Json:
        links = self._links_to(result)
        message = {"role": "assistant", "content": _content(result, links)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
        return self._body("chat.completion", [choice], usage=_usage(result), agent=_details(result, links))

    def chunk(self, **delta: str) -> str:
        return self._event([{"index": 0, "delta": delta, "finish_reason": None}])

    def ending(self, result: Result, sent: int, with_usage: bool) -> str:
        """`sent` is how many characters of the answer have gone out."""
        links = self._links_to(result)
        rest = self.chunk(content=_content(result, links)[sent:])
        choice = {"index": 0, "delta": {}, "finish_reason": _finish_reason(result)}
        usage = self._event([], usage=_usage(result)) if with_usage else ""
        return f"{rest}{self._event([choice], agent=_details(result, links))}{usage}data: [DONE]\n\n"

    def _event(self, choices: list[Json], **more: Json) -> str:
        return server_event(self._body("chat.completion.chunk", choices, **more))

    def _body(self, kind: str, choices: list[Json], **more: Json) -> Json:
        return {"id": self.id, "object": kind, "created": self.created, "model": self.model, "choices": choices, **more}


def server_event(body: Json) -> str:
    return f"data: {json_text(body)}\n\n"


def error_body(status: int, message: str, code: str | None = None) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def error_response(
    status: int, message: str, code: str | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    # The run has done its own retries, and a client's would call the tools again.
    return JSONResponse(error_body(status, message, code), status, {"x-should-retry": "false", **(headers or {})})


def _finish_reason(result: Result) -> str:
    return "length" if result.status == "limit" else "stop"


def _usage(result: Result) -> Json:
    read, written = result.usage.input_tokens, result.usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _content(result: Result, links: list[dict[str, str]]) -> str:
    """A front end shows only this, so it has the links too, unless it is JSON for a program."""
    text = with_notes(result)
    if not links or result.output is not None or (text[:1] in "{[" and is_json(text)):
        return text
    names = (re.sub(r"[\[\]`&]", r"\\\g<0>", link["name"]) for link in links)
    listed = [f"- [{name}]({link['url']})" for name, link in zip(names, links, strict=True)]
    return "\n".join([text, "", "Files:", "", *listed])


def _details(result: Result, links: list[dict[str, str]]) -> Json:
    whole = result.to_dict()
    names = "run", "status", "error", "support", "sources", "unverified", "queries", "sums", "searched"
    return {name: whole[name] for name in names} | {"files": links}

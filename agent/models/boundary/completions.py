"""Chat Completions, as compatible servers speak it. LangChain reads only OpenAI's own fields."""

import json
import re
import threading
from typing import Any

from langchain_core.exceptions import ModelAPIError
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import Field

from agent.config.secrets import redact
from agent.core.errors import AccessDenied
from agent.messages.transcript import SEND_BACK
from agent.models.boundary.error_bodies import message_in
from agent.models.boundary.faults import is_refusal
from agent.models.boundary.gemini_schemas import for_gemini
from agent.models.boundary.requests import with_parameters_changed
from agent.models.boundary.successors import NEW_CAP, OLD_CAP, successor_of
from agent.text.strings import one_line

Json = dict[str, Any]
# The fields of a message or a call that hold its reasoning. Many servers refuse a call that comes back without them.
_REASONING = re.compile(r"reason|think|thought|signature|extra_content|provider_specific")
_MISSING = re.compile(r"missing|without|must be (?:passed|provided|included)|is required")
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's word for that
_MAY_BE_RENAMED = (NEW_CAP, "reasoning_effort", "temperature")
_last_request = threading.local()  # runs share a model, and one may have learnt while another's request was under way


class _ErrorInStream(ModelAPIError):
    """In a shape that the SDK takes for a chunk."""

    def __init__(self, body: Any) -> None:
        super().__init__(str(body))
        self.body = body


class CompatibleChat(ChatOpenAI):
    has_responses: bool = False  # whether the server has that API too
    names: dict[str, str] = Field(default_factory=lambda: {NEW_CAP: OLD_CAP})  # several servers ignore the new one
    refused_fields: set[str] = Field(default_factory=set)
    demanded_fields: set[str] = Field(default_factory=set)
    sent_fields: set[str] = Field(default_factory=set)

    def learn(self, refusal: str) -> bool:
        """Whether the server's words say how to ask it differently from now on."""
        for ours, sent in _last_request.names.items():
            if successor := successor_of(sent, refusal):
                self.names = self.names | {ours: successor}
        if _MISSING.search(refusal):
            self.demanded_fields |= {name for name in ("reasoning_content", "thought_signature") if name in refusal}
        elif is_refusal(refusal):
            self.refused_fields |= {name for name in self.sent_fields if re.search(rf"\b{name}\b", refusal)}
            if self.has_responses and "/responses" in refusal:
                self.use_responses_api, self.store, self.include = True, False, ["reasoning.encrypted_content"]
        return bool(self._habits() != _last_request.habits)

    def _habits(self) -> tuple[Any, ...]:
        return len(self.demanded_fields), len(self.refused_fields), self.names, self.use_responses_api

    def _get_request_payload(self, input_: Any, *, stop: list[str] | None = None, **options: Any) -> Json:
        _last_request.habits, _last_request.names = self._habits(), {}
        payload = super()._get_request_payload(input_, stop=stop, **options)
        if "messages" not in payload:
            payload.pop("stream_options", None)
            return payload
        _last_request.names = {name: self.names.get(name, name) for name in _MAY_BE_RENAMED if name in payload}
        for ours, theirs in _last_request.names.items():
            if theirs != ours:  # in `extra_body`, since the SDK takes only the names that it knows
                payload["extra_body"] = (payload.get("extra_body") or {}) | _nested(theirs, payload.pop(ours))
        if "gemini" in self.model_name and payload.get("tools"):  # a gateway passes the schemas on as they are
            payload["tools"] = [with_parameters_changed(tool, for_gemini) for tool in payload["tools"]]
        for message, written in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            if written.get("tool_calls") or (written["role"] == "assistant" and self._wants_all_reasoning):
                self._send_back(message, written)
        return payload

    @property
    def _wants_all_reasoning(self) -> bool:
        return "reasoning_content" in self.demanded_fields

    def _send_back(self, message: BaseMessage, written: Json) -> None:
        theirs = message.additional_kwargs.get(SEND_BACK, {})
        calls = written.get("tool_calls", [])
        if calls and "thought_signature" in self.demanded_fields:
            calls[0]["extra_content"] = _NO_SIGNATURE
        targets = [(written, theirs.get("message", {}))]
        for call, fields in zip(calls, theirs.get("calls", []), strict=False):
            targets += [(call, fields.get("call", {})), (call["function"], fields.get("function", {}))]
        for target, fields in targets:
            self.sent_fields |= fields.keys()
            target |= {name: value for name, value in fields.items() if name not in self.refused_fields}
        if self._wants_all_reasoning and not written.get("reasoning_content"):  # not its own message, or had none
            written["reasoning_content"] = " "

    def _convert_chunk_to_generation_chunk(
        self, chunk: Json, default_chunk_class: type, base_generation_info: Json | None
    ) -> ChatGenerationChunk | None:
        choices = chunk.get("choices") or []
        if failure := (choices[0].get("error") if choices else chunk.get("message") and chunk):
            raise _ErrorInStream(failure)
        delta = (choices[0].get("delta") or {}) if choices else {}
        chunk = chunk | {"choices": [choice | {"delta": _tidy(delta)} for choice in choices[:1]]}
        made = super()._convert_chunk_to_generation_chunk(chunk, default_chunk_class, base_generation_info)
        if made:
            self._note_reasoning(delta, made.message)
        return made

    def _create_chat_result(self, response: Any, generation_info: Json | None = None) -> ChatResult:
        if isinstance(response, str):  # a gateway's sign-in page, or the server's own web page
            said = one_line(redact(message_in(response)), 200).rstrip(".") or "nothing"
            remedy = "Check the URL, which for most servers ends in /v1."
            raise AccessDenied(f"The server sent no model's reply, but: {said}. {remedy}")
        body = response.model_dump(warnings=False) if hasattr(response, "model_dump") else response
        if not (isinstance(body, dict) and body.get("choices")):
            return super()._create_chat_result(response, generation_info)
        message = body["choices"][0]["message"]
        body = body | {"choices": [body["choices"][0] | {"message": _tidy(message)}]}
        result = super()._create_chat_result(body, generation_info)
        self._note_reasoning(message, result.generations[0].message)
        return result

    def _note_reasoning(self, delta: Json, message: BaseMessage) -> None:
        """As pieces, which `replies.assemble` joins."""
        calls = [
            {"call": _reasoning_in(call), "function": _reasoning_in(call.get("function"))}
            for call in delta.get("tool_calls") or []
        ]
        if isinstance(message, AIMessage) and (_reasoning_in(delta) or calls):
            piece = {"message": _reasoning_in(delta), "calls": calls, "with_answer": self._wants_all_reasoning}
            message.response_metadata[SEND_BACK] = [piece]


def _nested(path: str, value: Any) -> Json:
    name, dot, rest = path.partition(".")
    return {name: _nested(rest, value) if dot else value}


def _tidy(delta: Json) -> Json:
    """Among the forms: arguments as an object, a piece with no function, and the `function_call` of old."""
    old = [{"function": delta["function_call"]}] if delta.get("function_call") else []
    calls = []
    for call in delta.get("tool_calls") or old:
        function = call.get("function") or {}
        arguments = function.get("arguments")
        written = arguments if isinstance(arguments, str | None) else json.dumps(arguments)
        index = call.get("index") if isinstance(call.get("index"), int) else None
        tidied = {"name": function.get("name"), "arguments": written}
        calls.append({"index": index, "id": call.get("id") and str(call["id"]), "function": tidied})
    return delta | {"role": "assistant", "tool_calls": calls, "function_call": None}


def _reasoning_in(holder: Json | None) -> Json:
    return {name: value for name, value in (holder or {}).items() if value is not None and _REASONING.search(name)}

"""The one wrapper around every model call: retries, usage, cost and recording."""

import json
import random
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import SkipValidation

from agent.errors import AccessDenied, AgentError, ContextOverflow, LimitReached, ToolsRefused
from agent.events import ModelCalled, Notice
from agent.models.backend import Backend
from agent.models.faults import STREAM, Fault, diagnose
from agent.models.meter import Meter, price
from agent.models.replies import assemble
from agent.scope import Scope
from agent.settings import Settings
from agent.text import defuse_special_tokens, estimate_tokens
from agent.transcript import readable, role_of

RETRIES = 4
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
_AFTER_THE_RUN_SECONDS = 0.2
STEP = "step"
LOOP_PURPOSES = (STEP, "route", "notes", "arguments")  # the other calls are tools' and memory's
_ERRORS = {"overflow": ContextOverflow, "tools": ToolsRefused, "access": AccessDenied}

Watch = Callable[[str], bool]


@dataclass(frozen=True)
class CallRecord:
    purpose: str
    messages: Sequence[BaseMessage]
    tools: Sequence[dict[str, Any]]
    reply: AIMessage
    cost: float | None


class RunModel(BaseChatModel):
    """Options of a call:

    purpose: what the call is for, as stored with it.
    watch: is given the reply so far as it grows, and returns True to end it there.
    grammar: Lark, for a model that has that ability.
    favour: words, each with a bonus to its score, likewise.
    longest: the most tokens worth waiting for. Only `hf:` models follow it.
    think: whether an `hf:` model follows --reasoning-effort. By default, only a step does.
    """

    backend: SkipValidation[Backend]
    settings: Settings
    scope: Scope
    meter: Meter
    record: Callable[[CallRecord], None] = lambda call: None

    @property
    def _llm_type(self) -> str:
        return "agent"

    def __repr__(self) -> str:
        return f"RunModel({self.backend.name!r})"  # LangChain takes it on every run, and the default is slow

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **options: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **options)

    def choose(self, messages: Sequence[BaseMessage], options: Sequence[str]) -> str:
        """The likeliest of the options as a reply. Needs a local model."""
        if not self.backend.in_process:
            raise AgentError("choose() needs the scores of an hf: model.")
        return str(cast(Any, self.backend.chat).choose(messages, options, self.scope))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        self._check_cost()
        shown = _shown(self._as_sent(messages), options.get("tools")) if self.settings.show_prompt else None
        self.scope.emit(ModelCalled(shown and self.settings.redact(shown)))
        reply = self._with_retries(messages, options, re.compile("|".join(map(re.escape, stop or [])) or "(?!)"))
        if (reason := reply.response_metadata["finish_reason"]) in ("refusal", "content_filter"):
            cause = "The model refused to answer" if reason == "refusal" else "A content filter stopped the answer"
            raise AgentError(f"{cause}. Reword the question, or use another model.")
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _with_retries(self, messages: list[BaseMessage], options: dict[str, Any], stop: re.Pattern[str]) -> AIMessage:
        retries = count(1)
        while True:
            self.scope.check()
            sent_options = dict(self.backend.options)
            try:
                reply = self._receive(messages, options, stop)
            except (AgentError, LimitReached):
                raise
            except Exception as error:
                self.scope.check()
                fault = diagnose(error, self.backend, sent_options, bool(options.get("tools")))
                self._recover(fault, error, retries)
                continue
            self._account(messages, options, reply)
            reason = reply.response_metadata["finish_reason"]
            if reason == "error" or (reason == "stop" and not (reply.text.strip() or reply.tool_calls)):
                cause = "The model's reply was empty" if reason == "stop" else "The reply broke off"
                self._recover(Fault("transient", cause), None, retries)
                self._check_cost()
                continue
            return reply

    def _recover(self, fault: Fault, error: Exception | None, retries: "count[int]") -> None:
        message = self.settings.redact(fault.message)
        if fault.kind == "parameter":
            self.backend.options.pop("stream_options" if fault.option == STREAM else str(fault.option), None)
            if fault.option == STREAM:
                self.backend.chat = self.backend.chat.model_copy(update={"disable_streaming": True})
            self.scope.emit(Notice(f"The server refused a parameter ({message}). Going on without it."))
            return
        if fault.kind != "transient":
            raise _ERRORS.get(fault.kind, AgentError)(message) from error
        retry = next(retries)
        backoff = FIRST_WAIT_SECONDS * 2 ** (retry - 1) * random.uniform(1, 1.25)
        wait = backoff if fault.wait is None else fault.wait
        if retry > RETRIES or wait > LONGEST_WAIT_SECONDS:
            why = f"Gave up after {retry} tries" if retry > RETRIES else f"It asks to wait {wait:.0f} s"
            raise AgentError(f"{message}. {why}. Check the server, then run `agent resume`.") from error
        self.scope.emit(Notice(f"{message}. Retrying in {wait:.1f} s ({retry} of {RETRIES})."))
        self.scope.sleep(wait)

    def _receive(self, messages: list[BaseMessage], options: dict[str, Any], stop: re.Pattern[str]) -> AIMessage:
        watch: Watch = options.get("watch") or (lambda text: False)
        chunks: list[AIMessage] = []
        text = ""
        stream = self._stream_from_backend(self._as_sent(messages), options)
        with self.scope.waiting(), closing(cast(Generator[AIMessage], stream)):
            for chunk in stream:
                self.scope.check()
                chunks.append(chunk)
                text += chunk.text
                # Several models refuse the `stop` parameter, so stopping is done here.
                if chunk.text and (stop.search(text) or watch(text)):
                    break
        reply = assemble(chunks)
        if end := stop.search(text):
            reply.content = text[: end.start()]
        return reply

    def _as_sent(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        return messages if self.backend.in_process else _for_a_server(messages)

    def _stream_from_backend(self, messages: list[BaseMessage], options: dict[str, Any]) -> Iterator[AIMessage]:
        chat, always = self.backend.chat, dict(self.backend.options)
        if self.backend.in_process:
            return chat.stream(messages, **always | _in_process_options(options, always), scope=self.scope)
        # Nothing else ends a silent request when its run times out, and a batch's would pile up.
        patience = max(self.scope.seconds_left(), 0) + _AFTER_THE_RUN_SECONDS
        if self.backend.url and patience < self.settings.request_timeout:
            always["timeout"] = patience
        if not options.get("tools"):
            return chat.stream(messages, **always)
        choice = {"tool_choice": options["tool_choice"]} if options.get("tool_choice") else {}
        return chat.bind_tools(options["tools"], **choice).stream(messages, **always)

    def _account(self, messages: list[BaseMessage], options: dict[str, Any], reply: AIMessage) -> None:
        characters = sum(len(message.text) for message in messages)
        if not (usage := reply.usage_metadata):
            # A stream that was ended early, like some servers, gives no counts.
            read, written = (sum(estimate_tokens(readable(m)) for m in part) for part in (messages, [reply]))
            usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
            reply.usage_metadata = usage
        elif not self.backend.in_process and characters > 4000 and _looks_cut(messages, usage["input_tokens"]):
            self.scope.warn_once(
                f"The server read only {usage['input_tokens']:,} tokens of about {characters:,} characters, so it "
                "probably cut the prompt. Raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )
        cached = usage.get("input_token_details", {}).get("cache_read") or 0
        cost = price(self.backend, usage["input_tokens"], usage["output_tokens"], cached)
        self.meter.add(usage["input_tokens"], usage["output_tokens"], cost)
        self.record(CallRecord(options.get("purpose", "tool"), messages, options.get("tools") or [], reply, cost))

    def _check_cost(self) -> None:
        if (limit := self.settings.max_cost) is None or self.backend.in_process:
            return
        if price(self.backend, 1, 1) is None:
            self.scope.warn_once(f"{self.backend.name} has no known price, so --max-cost can't be enforced.")
        elif (self.meter.usage.cost_usd or 0.0) >= limit:
            raise LimitReached(f"Reached --max-cost ${limit:g}.")


def _in_process_options(options: dict[str, Any], always: dict[str, Any]) -> dict[str, Any]:
    purpose = options.get("purpose")
    chosen = {name: options.get(name) for name in ("grammar", "favour", "tools", "tool_choice")}
    chosen["max_tokens"] = options.get("longest") or always.get("max_tokens")
    if not options.get("think", purpose == STEP):
        chosen["reasoning_effort"] = None
    if purpose in LOOP_PURPOSES:
        chosen["cache"] = f"{purpose} with tools" if options.get("tools") else purpose
    return chosen


def _looks_cut(messages: list[BaseMessage], counted: int) -> bool:
    # No tokenizer packs much more than a word, a mark or two Japanese characters into a token.
    fewest = sum(len(re.findall(r"[A-Za-z]+|\d{1,3}|[^\x00-\x7f]{1,2}", message.text)) for message in messages)
    return 0 < counted < fewest * 0.8


def _for_a_server(messages: list[BaseMessage]) -> list[BaseMessage]:
    """Many chat templates take a single system message."""
    leading = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
    rest = [
        m.model_copy(update={"content": defuse_special_tokens(m.text)}) if isinstance(m, ToolMessage) else m
        for m in messages[len(leading) :]
    ]
    return [SystemMessage("\n\n".join(m.text for m in leading)), *rest] if leading else rest


def _shown(messages: list[BaseMessage], tools: list[dict[str, Any]] | None) -> str:
    parts = [f"[{role_of(message)}]\n{readable(message)}" for message in messages]
    listed = [json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in tools or []]
    return "\n\n".join([*(["[tools]\n" + "\n".join(listed)] if listed else []), *parts])

"""The one wrapper around every model call: retries, usage, cost and recording."""

import json
import random
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, cast

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SkipValidation

from agent.config.secrets import redact
from agent.config.settings import Settings
from agent.core.errors import (
    AccessDenied,
    AgentError,
    ContextOverflow,
    CreditSpent,
    LimitReached,
    RequestRefused,
    RetriesSpent,
    ToolsRefused,
)
from agent.core.monitor import Monitor
from agent.events import ModelCalled, Notice
from agent.messages.transcript import MAKER, readable, role_of
from agent.models.backend import SCHEMA, STREAM, Backend, own_backend
from agent.models.boundary.faults import Fault, diagnose
from agent.models.boundary.replies import KNOWN_ENDINGS, SpokenText, assemble, is_blocked
from agent.models.boundary.requests import for_a_server, with_whole_schema
from agent.models.meter import Meter
from agent.models.other_calls import Finish, counted_by
from agent.models.prices import price, stated_rates
from agent.text.strings import estimate_tokens, fewest_tokens, one_line

RETRIES = 4
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
_AFTER_THE_RUN_SECONDS = 0.2
_MOST_LESSONS = 8  # in one call: a server may refuse each of two names in favour of the other
_WATCHED_IN_FULL, _UNWATCHED_SHARE = 2000, 0.01
_ONE_TOKEN_EACH = UsageMetadata(input_tokens=1, output_tokens=1, total_tokens=2)
STEP = "step"
LOOP_PURPOSES = (STEP, "route", "notes", "arguments")  # the other calls are tools' and memory's
_OWN_OPTIONS = {"purpose", "watch", "grammar", "favour", "longest", "think", "tools", "tool_choice"}
_ERRORS = {
    "overflow": ContextOverflow,
    "tools": ToolsRefused,
    "credit": CreditSpent,
    "access": AccessDenied,
    "refused": RequestRefused,
}
_REFUSALS = {"refusal": "The model refused to answer", "content_filter": "A content filter stopped the answer"}

Watch = Callable[[str], bool]


@dataclass(frozen=True)
class CallRecord:
    purpose: str
    messages: Sequence[BaseMessage]
    tools: Sequence[dict[str, Any]]
    reply: AIMessage
    cost: float | None
    model: str
    seconds: float


@dataclass(frozen=True)
class _Call:
    messages: list[BaseMessage]
    options: dict[str, Any]
    stop: list[str]
    config: RunnableConfig | None
    left_out: set[str] = field(default_factory=set)  # options that the server has refused for this call alone
    odd_endings: set[str] = field(default_factory=set)
    lessons: "count[int]" = field(default_factory=count)


class RunModel(BaseChatModel):
    """Options of a call:

    purpose: what the call is for, as stored with it.
    watch: is given the reply so far as it grows, and returns True to end it there.
    grammar: Lark, for a model that has that ability.
    favour: words, each with a bonus to its score, likewise.
    answer_schema: for a provider that can hold a reply to a JSON Schema.
    longest: the most tokens worth waiting for. Only `hf:` models follow it.
    think: whether an `hf:` model follows --reasoning-effort. By default, only a step does.

    Any other option, such as `temperature`, goes to the model.
    """

    backend: SkipValidation[Backend]
    settings: Settings
    monitor: Monitor
    meter: Meter
    record: Callable[[CallRecord], None] = lambda call: None
    others: SkipValidation[dict[int, Backend]] = Field(default_factory=dict)

    @property
    def _llm_type(self) -> str:
        return "agent"

    def __repr__(self) -> str:
        return f"RunModel({self.backend.name!r})"  # LangChain takes it on every run, and the default is slow

    def around(self, chat: BaseChatModel) -> "RunModel":
        """For the same run. A user's middleware may have put another model in the request."""
        if chat is self.backend.chat:
            return self
        if id(chat) not in self.others:
            self.others[id(chat)] = own_backend(chat, self.settings)
        return self.model_copy(update={"backend": self.others[id(chat)]})

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **options: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **options)

    def choose(self, messages: Sequence[BaseMessage], options: Sequence[str]) -> str:
        """The likeliest of the options as a reply. Needs a local model."""
        if not self.backend.in_process:
            raise AgentError("choose() needs the scores of an hf: model.")
        return str(cast(Any, self.backend.chat).choose(messages, options, self.monitor))

    def invoke(
        self,
        input: LanguageModelInput,
        config: RunnableConfig | None = None,
        *,
        stop: list[str] | None = None,
        **options: Any,
    ) -> AIMessage:
        """Unlike the inherited one, it tells callbacks nothing. The model inside does, so they see a call once."""
        call = _Call(self._convert_input(input).to_messages(), options, stop or [], config)
        self.check_cost()
        shown = None
        if self.settings.show_prompt:
            shown = redact(_shown(self._as_sent(call.messages), options.get("tools")))
        self.monitor.emit(ModelCalled(shown))
        with counted_by(None):
            reply = self._with_retries(call)
        if cause := _REFUSALS.get(reply.response_metadata["finish_reason"]):
            raise AgentError(f"{cause}. Reword the question, or use another model.")
        return reply

    ainvoke = Runnable.ainvoke  # `invoke`, on a thread

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.invoke(messages, stop=stop, **options))])

    def _with_retries(self, call: _Call) -> AIMessage:
        retries = count(1)
        given = {name: value for name, value in call.options.items() if name not in _OWN_OPTIONS}
        while True:
            self.monitor.check()
            wanted = self.backend.options | self.settings.model_dump(include={"temperature"}, exclude_none=True) | given
            sent = {name: value for name, value in wanted.items() if name not in self.backend.refused | call.left_out}
            started = time.monotonic()
            try:
                reply = self._receive(call, sent)
            except AgentError:
                raise
            except Exception as error:
                self.monitor.check()
                fault = diagnose(error, self.backend, sent, bool(call.options.get("tools")))
                self._recover(fault, call, error, retries)
                continue
            self._judge_ending(reply, call)
            self._account(call.messages, call.options, reply, time.monotonic() - started)
            if not (cause := _why_unfit(reply)):
                return reply
            self._recover(Fault("transient", cause), call, None, retries)
            self.check_cost()

    def _judge_ending(self, reply: AIMessage, call: _Call) -> None:
        """A finish reason that we don't know may mean that the reply broke off. Twice running, it is a habit."""
        if (reason := reply.response_metadata["finish_reason"]) in KNOWN_ENDINGS:
            return
        if reason in call.odd_endings:
            self.backend.usual_endings.add(reason)
            self.monitor.warn_once(f"The server ends its replies with {one_line(reason, 60)!r}. They may not be whole.")
        call.odd_endings.add(reason)
        reply.response_metadata["finish_reason"] = "stop" if reason in self.backend.usual_endings else "error"

    def _recover(self, fault: Fault, call: _Call, error: Exception | None, retries: "count[int]") -> None:
        message = redact(fault.message)
        if fault.kind == "learnt":
            if next(call.lessons) < _MOST_LESSONS:
                return
            raise RequestRefused(f"The server refuses what it asked for: {message}. Use another model.") from error
        if fault.kind == "parameter":
            # A cap that is too large for one prompt may suit the next.
            refused = call.left_out if fault.option in ("max_tokens", SCHEMA) else self.backend.refused
            refused.update({STREAM, "stream_options"} if fault.option == STREAM else {str(fault.option)})
            if fault.option != SCHEMA:  # the prompt asks for it too
                self.monitor.warn_once(f"The server refused a parameter ({message}). Going on without it.")
            return
        if fault.option == STREAM:  # the next try shows whether the server only ignores that
            call.left_out.update({STREAM, "stream_options"})
        if fault.kind != "transient":
            raise _ERRORS.get(fault.kind, AgentError)(message) from error
        retry = next(retries)
        backoff = FIRST_WAIT_SECONDS * 2 ** (retry - 1) * random.uniform(1, 1.25)
        wait = backoff if fault.wait is None else fault.wait
        if retry > RETRIES or wait > LONGEST_WAIT_SECONDS:
            why = f"Gave up after {retry} tries" if retry > RETRIES else f"It asks to wait {wait:.0f} s"
            raise RetriesSpent(f"{message}. {why}") from error
        self.monitor.emit(Notice(f"{message}. Retrying in {wait:.1f} s ({retry} of {RETRIES})."))
        self.monitor.sleep(wait)

    def _receive(self, call: _Call, sent: dict[str, Any]) -> AIMessage:
        watch: Watch = call.options.get("watch") or (lambda text: False)
        chunks: list[AIMessage] = []
        text, watched, spoken = "", 0, SpokenText()
        longest_stop = max(map(len, call.stop), default=0)
        with closing(cast(Generator[AIMessage], self._stream_from_backend(call, sent))) as stream:
            for chunk in stream:
                self.monitor.check()
                chunks.append(chunk)
                if is_blocked(chunk):
                    break
                if not (more := spoken(chunk)):
                    continue
                text += more
                # Several models refuse the `stop` parameter, so stopping is done here.
                if any(stop in text[-len(more) - longest_stop :] for stop in call.stop):
                    break
                # A watcher reads all of the text, so a long one is shown to it less often.
                if len(text) - watched > (len(text) - _WATCHED_IN_FULL) * _UNWATCHED_SHARE:
                    watched = len(text)
                    if watch(text):
                        break
        reply = assemble(chunks, [tool.get("function", {}).get("name") for tool in call.options.get("tools") or []])
        named = (chunk.response_metadata.get("model_name") for chunk in reversed(chunks))
        self.backend.served_as = next(filter(None, named), self.backend.served_as)
        reply.response_metadata[MAKER] = self.backend.identity
        if ends := [text.index(stop) for stop in call.stop if stop in text]:
            reply.content = text[: min(ends)]
        return reply

    def _as_sent(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        messages = [_without_secrets(message) for message in messages]
        return messages if self.backend.in_process else for_a_server(messages, self.backend.identity)

    def _stream_from_backend(self, call: _Call, sent: dict[str, Any]) -> Iterator[AIMessage]:
        chat: Any = self.backend.chat
        options = self.backend.spell({name: value for name, value in sent.items() if name != SCHEMA})
        if sent.get(SCHEMA):
            held = self.backend.hold_to(sent[SCHEMA], bool(call.options.get("tools")))
            options = options | {
                name: options[name] | value if name in options else value for name, value in held.items()
            }
        if self.backend.in_process:
            options = options | _in_process_options(call.options) | {"monitor": self.monitor}
        elif tools := call.options.get("tools"):
            tools, choice = list(map(with_whole_schema, tools)), call.options.get("tool_choice")
            chat = chat.bind_tools(tools, tool_choice=choice) if choice else chat.bind_tools(tools)
        # Nothing else ends a silent request when its run times out, and a batch's would pile up.
        patience = max(self.monitor.seconds_left(), 0) + _AFTER_THE_RUN_SECONDS
        if self.backend.endpoint and patience < self.settings.request_timeout:
            options = options | {"timeout": patience}
        if STREAM in self.backend.refused | call.left_out:
            yield chat.invoke(self._as_sent(call.messages), call.config, **options)
        else:
            yield from chat.stream(self._as_sent(call.messages), call.config, **options)

    def _account(self, messages: list[BaseMessage], options: dict[str, Any], reply: AIMessage, seconds: float) -> None:
        characters = sum(len(message.text) for message in messages)
        if not (usage := reply.usage_metadata):
            # A stream that was ended early, like some servers, gives no counts.
            read, written = (sum(estimate_tokens(readable(m)) for m in part) for part in (messages, [reply]))
            usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
            reply.usage_metadata = usage
        elif self.backend.may_cut_prompts and characters > 4000 and _looks_cut(messages, usage["input_tokens"]):
            self.monitor.warn_once(
                f"The server read only {usage['input_tokens']:,} tokens of about {characters:,} characters, so it "
                "probably cut the prompt. Raise its context length. For Ollama, use -m ollama:NAME."
            )
        cost = self._price(usage)
        self.meter.add(usage["input_tokens"], usage["output_tokens"], cost)
        self.record(
            CallRecord(
                options.get("purpose", "tool"),
                messages,
                options.get("tools") or [],
                reply,
                cost,
                self.backend.name,
                seconds,
            )
        )

    def _price(self, usage: UsageMetadata) -> float | None:
        backend = self.backend
        rates = stated_rates(self.settings, backend.name) or backend.rates
        costs = (price(name, backend.endpoint, rates, usage) for name in (backend.name, backend.served_as) if name)
        return next((cost for cost in costs if cost is not None), None)

    def why_unpriced(self) -> str | None:
        """None if --max-cost can be kept with this model."""
        if self._price(_ONE_TOKEN_EACH) is not None:
            return None
        return (
            f"{self.backend.name} has no known price, so --max-cost can't be kept. Leave that out, or give the dollars "
            f'per million tokens in and out under [prices] in config.toml: "{self.backend.name}" = [0.5, 2]'
        )

    def check_cost(self) -> None:
        if not self.meter.has_limit:
            return
        if why := self.why_unpriced():  # a middleware or a tool has brought this model, so the start couldn't tell
            raise LimitReached(f"{why}.")
        if self._price(_ONE_TOKEN_EACH):
            self.meter.check()

    def begin_another(self, name: str, messages: list[BaseMessage]) -> Finish:
        """For a call that goes straight to a LangChain model, which is counted and recorded like ours."""
        if name == type(self).__name__:  # through `generate`, which ends in `invoke`
            return lambda reply, seconds: None
        is_ours = name == self.backend.name
        model = self if is_ours else self.model_copy(update={"backend": Backend(self.backend.chat, name)})
        model.check_cost()
        return partial(model._account, messages, {"purpose": "own model"})


def _why_unfit(reply: AIMessage) -> str | None:
    reason = reply.response_metadata["finish_reason"]
    if reason == "error":
        return "The reply broke off"
    if reason == "stop" and not (reply.text.strip() or reply.tool_calls):
        return "The model's reply was empty"
    return None


def _without_secrets(message: BaseMessage) -> BaseMessage:
    if isinstance(message.content, str) and (clean := redact(message.content)) != message.content:
        return message.model_copy(update={"content": clean})
    return message


def _in_process_options(options: dict[str, Any]) -> dict[str, Any]:
    purpose = options.get("purpose")
    chosen = {name: options.get(name) for name in ("grammar", "favour", "tools", "tool_choice")}
    if longest := options.get("longest"):
        chosen["max_tokens"] = longest
    if not options.get("think", purpose == STEP):
        chosen["reasoning_effort"] = options.get("reasoning_effort")
    if purpose in LOOP_PURPOSES:
        chosen["cache"] = f"{purpose} with tools" if options.get("tools") else purpose
    return chosen


def _looks_cut(messages: list[BaseMessage], counted: int) -> bool:
    return 0 < counted < sum(fewest_tokens(message.text) for message in messages)


def _shown(messages: list[BaseMessage], tools: list[dict[str, Any]] | None) -> str:
    parts = [f"[{role_of(message)}]\n{readable(message)}" for message in messages]
    listed = [json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in tools or []]
    return "\n\n".join([*(["[tools]\n" + "\n".join(listed)] if listed else []), *parts])

"""The one wrapper around every model call: retries, usage, cost and recording."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata

from agent.config.secrets import redact
from agent.config.settings import Settings
from agent.core.errors import AgentError, LimitReached
from agent.core.monitor import Monitor
from agent.events import ModelCalled
from agent.messages.transcript import readable, role_of
from agent.models.backend import SCHEMA, STREAM, Backend, Options, own_backend
from agent.models.boundary.faults import Fault, diagnose
from agent.models.call import FinishedCall, ModelCall
from agent.models.meter import Meter
from agent.models.other_calls import Finish, counted_by
from agent.models.prices import stated_rates
from agent.models.recovery import Recovery
from agent.models.request import as_sent, request
from agent.text.strings import estimate_tokens, fewest_tokens

_AFTER_THE_RUN_SECONDS = 0.2
_REFUSALS = {"refusal": "The model refused to answer", "content_filter": "A content filter stopped the answer"}


@dataclass
class Caller:
    backend: Backend
    settings: Settings
    monitor: Monitor
    meter: Meter
    record: Callable[[FinishedCall], None] = lambda finished: None
    others: dict[int, Backend] = field(default_factory=dict)

    def send(self, call: ModelCall) -> AIMessage:
        self._check_cost()
        self.monitor.emit(ModelCalled(_shown(call, self.backend) if self.settings.show_prompt else None))
        with counted_by(None):
            reply = self._with_retries(call)
        if cause := _REFUSALS.get(reply.response_metadata["finish_reason"]):
            raise AgentError(f"{cause}. Reword the question, or use another model.")
        return reply

    def around(self, chat: BaseChatModel) -> "Caller":
        """For the same run. A user's middleware may have put another model in the request."""
        if chat is self.backend.chat:
            return self
        if id(chat) not in self.others:
            self.others[id(chat)] = own_backend(chat, self.settings)
        return replace(self, backend=self.others[id(chat)])

    def begin_another(self, model: str, messages: list[BaseMessage]) -> Finish:
        """For a call that goes straight to a LangChain model, which is counted and recorded like ours."""
        caller = self
        if model != self.backend.name:
            caller = replace(self, backend=Backend(self.backend.chat, model, rates=stated_rates(self.settings, model)))
        caller._check_cost()
        return partial(caller._account, ModelCall(messages, "own model"))

    def _with_retries(self, call: ModelCall) -> AIMessage:
        recovery = Recovery(self.backend, self.monitor)
        while True:
            self.monitor.check()
            parameters = {name: value for name, value in self._parameters(call).items() if recovery.allows(name)}
            streams = recovery.allows(STREAM)
            started = time.monotonic()
            try:
                reply = request(self.backend, call, parameters | self._deadline(), streams, self.monitor)
            except AgentError:
                raise
            except Exception as error:
                self.monitor.check()
                recovery.after(diagnose(error, self.backend, parameters, bool(call.tools)), error)
                continue
            recovery.judge_ending(reply)
            self._account(call, reply, time.monotonic() - started)
            if not (cause := why_unfit(reply)):
                return reply
            recovery.after(Fault("transient", cause))
            self._check_cost()

    def _parameters(self, call: ModelCall) -> Options:
        parameters = self.backend.options | self.settings.model_dump(include={"temperature"}, exclude_none=True)
        if call.schema:
            parameters[SCHEMA] = call.schema
        return parameters | dict(call.parameters)

    def _deadline(self) -> Options:
        """Nothing else ends a silent request when its run times out, and a batch's would pile up."""
        patience = max(self.monitor.seconds_left(), 0) + _AFTER_THE_RUN_SECONDS
        return {"timeout": patience} if self.backend.endpoint and patience < self.settings.request_timeout else {}

    def _account(self, call: ModelCall, reply: AIMessage, seconds: float) -> None:
        if not (usage := reply.usage_metadata):  # a stream that was ended early, like some servers, gives no counts
            read, written = (sum(estimate_tokens(readable(m)) for m in part) for part in (call.messages, [reply]))
            usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
            reply.usage_metadata = usage
        elif self.backend.may_cut_prompts:
            self._warn_if_cut(call.messages, usage["input_tokens"])
        cost = self.backend.price(usage)
        self.meter.add(usage["input_tokens"], usage["output_tokens"], cost)
        self.record(FinishedCall(call, reply, self.backend.name, seconds, cost))

    def _warn_if_cut(self, messages: Sequence[BaseMessage], counted: int) -> None:
        characters = sum(len(message.text) for message in messages)
        if characters > 4000 and 0 < counted < sum(fewest_tokens(message.text) for message in messages):
            self.monitor.warn_once(
                f"The server read only {counted:,} tokens of about {characters:,} characters, so it "
                "probably cut the prompt. Raise its context length. For Ollama, use -m ollama:NAME."
            )

    def _check_cost(self) -> None:
        if not self.meter.has_limit:
            return
        if why := self.backend.why_unpriced():  # a middleware or a tool has brought it, so the start couldn't tell
            raise LimitReached(f"{why}.")
        if not self.backend.is_free:
            self.meter.check()


def why_unfit(reply: BaseMessage) -> str | None:
    """Such a reply is asked for again, so a replay skips it."""
    reason = reply.response_metadata.get("finish_reason")
    if reason == "error":
        return "The reply broke off"
    if reason == "stop" and not (reply.text.strip() or getattr(reply, "tool_calls", None)):
        return "The model's reply was empty"
    return None


def _shown(call: ModelCall, backend: Backend) -> str:
    parts = [f"[{role_of(message)}]\n{readable(message)}" for message in as_sent(call.messages, backend)]
    if listed := [json.dumps(tool.get("function", tool), ensure_ascii=False) for tool in call.tools]:
        parts.insert(0, "\n".join(["[tools]", *listed]))
    return redact("\n\n".join(parts))

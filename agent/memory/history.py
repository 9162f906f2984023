"""A session as memory sees it: exchanges that are each safe to send, and a budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.messages.attachments import attached_to, images_of, with_other_parts_noted, with_room_shared, written_out
from agent.messages.citations import numbers_last, without_numbers
from agent.messages.transcript import (
    ATTACHED,
    GROUNDS,
    MAKER,
    SEND_BACK,
    THOUGHT,
    Call,
    calls_in,
    readable,
    with_reasoning_of,
)
from agent.models.abilities import Abilities
from agent.models.caller import Caller
from agent.models.provider import Models
from agent.store.facts import Facts
from agent.store.sessions import Sessions
from agent.text.strings import shorten

MESSAGE_TOKENS = 4  # what a chat template adds around each message
_IMAGE_TOKENS = 800  # providers count from 250 to 1,600


@dataclass(frozen=True)
class Exchange:
    position: int
    messages: list[BaseMessage]
    tokens: int


@dataclass
class History:
    sessions: Sessions
    session: str
    last: int  # the position of the last exchange to recall from
    settings: Settings
    prompts: Prompts
    models: Models
    caller: Callable[[], Caller]
    monitor: Monitor
    facts: Facts | None = None

    @cached_property
    def abilities(self) -> Abilities:
        return self.models.abilities()

    @property
    def budget(self) -> int:
        if self.settings.memory_tokens is not None:
            return self.settings.memory_tokens
        return self.abilities.memory_tokens

    def tokens(self, messages: Iterable[BaseMessage]) -> int:
        return sum(map(self._tokens_of, messages))

    def _tokens_of(self, message: BaseMessage) -> int:
        text = f"{readable(message)}{message.additional_kwargs.get(SEND_BACK, '')}"
        images = 0 if self.abilities.images is False else len(images_of(message))
        return self.abilities.count_tokens(text) + MESSAGE_TOKENS + images * _IMAGE_TOKENS

    def whole_or_part(self, choose: Callable[["History"], list[Exchange]]) -> list[BaseMessage]:
        """All of the session if it fits. Otherwise what `choose` takes of it, under a note that says so."""
        if len(fitting := self.recent(self.budget)) == self.last:
            return flatten(fitting)
        self.monitor.warn_once(
            f"The conversation is over memory's {self.budget:,} tokens, so the model is given only a part. "
            "--memory-tokens raises that."
        )
        note: list[BaseMessage] = [SystemMessage(self.prompts.render("memory.left_out"))]
        if (room := self.budget - self.tokens(note)) < self.budget // 2:  # the note would take the turns' place
            return flatten(choose(self))
        return [*note, *flatten(choose(self.within(room)))]

    def within(self, budget: int) -> "History":
        return replace(self, settings=self.settings.model_copy(update={"memory_tokens": budget}))

    def backwards(self) -> Iterator[Exchange]:
        return (self._exchange(*stored) for stored in self.sessions.backwards(self.session, self.last))

    def between(self, first: int, last: int) -> list[Exchange]:
        return [self._exchange(*stored) for stored in self.sessions.between(self.session, first, min(last, self.last))]

    def recent(self, budget: int, after: int = 0) -> list[Exchange]:
        """The latest whole exchanges that fit, oldest first."""
        fitting: list[Exchange] = []
        for exchange in self.backwards():
            budget -= exchange.tokens
            if budget < 0 or exchange.position <= after:
                break
            fitting.append(exchange)
        return fitting[::-1]

    def without_steps(self, exchange: Exchange) -> Exchange:
        said = [m for m in exchange.messages if not isinstance(m, ToolMessage) and not getattr(m, "tool_calls", None)]
        return Exchange(exchange.position, said, self.tokens(said))

    def squeezed(self, exchange: Exchange, budget: int) -> Exchange | None:
        """Made to fit: first without its tool steps, and then with long messages cut."""
        if exchange.tokens > budget:
            exchange = self.without_steps(exchange)
        messages, limit = exchange.messages, budget * 4
        while self.tokens(messages) > budget:
            if limit < 20:
                return None
            messages = [m.model_copy(update={"content": self._cut(m.text, limit)}) for m in exchange.messages]
            limit = limit * 3 // 4
        return Exchange(exchange.position, messages, self.tokens(messages))

    def _cut(self, text: str, characters: int) -> str:
        return shorten(text, characters, lambda count: self.prompts.render("tool.cut", count=count))

    def _with_files(self, message: BaseMessage) -> BaseMessage:
        if not (files := attached_to(message)):
            return message
        shown = with_room_shared(files, self.budget // 2, self.abilities.count_tokens)
        return written_out(message, self.prompts, shown)

    def _exchange(self, position: int, stored: Sequence[BaseMessage]) -> Exchange:
        messages = [self._with_files(m) for m in sendable([with_other_parts_noted(m, self.prompts) for m in stored])]
        if not numbers_last(stored):
            messages = without_numbers(messages)
        if not messages or not isinstance(messages[-1], AIMessage | SystemMessage):
            unfinished = [readable(AIMessage("", tool_calls=[c.call])) for c in calls_in(stored) if not c.result]
            messages.append(AIMessage(self.prompts.render("memory.unanswered", calls=unfinished)))
        return Exchange(position, messages, self.tokens(messages))


def flatten(exchanges: Iterable[Exchange]) -> list[BaseMessage]:
    return [message for exchange in sorted(exchanges, key=lambda e: e.position) for message in exchange.messages]


def _with_calls(message: AIMessage, calls: list[Call]) -> AIMessage:
    """Some servers want their reasoning back with every earlier call."""
    is_whole = len(calls) == len(message.tool_calls)
    reasoning = {key: value for key, value in message.additional_kwargs.items() if key == SEND_BACK and is_whole}
    maker = {key: value for key, value in message.response_metadata.items() if key == MAKER}
    tool_calls = [call.call for call in calls]
    return AIMessage(str(message.text), tool_calls=tool_calls, additional_kwargs=reasoning, response_metadata=maker)


def sendable(stored: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """Plain text that any server takes, with each call beside its result and no call without one."""
    answered: dict[int, list[Call]] = {}
    for call in calls_in(stored):
        if call.result:
            answered.setdefault(id(call.message), []).append(call)
    for message in stored:
        if isinstance(message, AIMessage):
            if calls := answered.get(id(message)):
                yield _with_calls(message, calls)
                for call in calls:
                    assert call.result
                    yield ToolMessage(str(call.result.text), tool_call_id=call.call["id"], status=call.result.status)
            elif message.text and not message.tool_calls:
                thought = {key: value for key, value in message.additional_kwargs.items() if key == THOUGHT}
                grounds = {key: value for key, value in message.response_metadata.items() if key == GROUNDS}
                answer = AIMessage(str(message.text), additional_kwargs=thought, response_metadata=grounds)
                yield with_reasoning_of(message, answer)
        elif isinstance(message, SystemMessage):
            yield SystemMessage(str(message.text))
        elif not isinstance(message, ToolMessage):
            files = attached_to(message)
            yield HumanMessage(str(message.text), additional_kwargs={ATTACHED: files} if files else {})

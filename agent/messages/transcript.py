"""Reading a list of messages: its turns, steps and sources."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import cast
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from agent.events import Step

# Keys in a message's `additional_kwargs`. None of them is sent under its own name.
THOUGHT = "thought"  # the reasoning before an answer
NOT_FOUND = "not_found"  # on an answer that only says that it looked and found nothing
QUOTES = "quotes"  # on an answer: by a source's number, as text, the words of it that the model chose as evidence
SENT_BACK = "sent_back"  # the reply follows an answer that the evidence didn't support
LASTING = "lasting"  # on a tool's result: its sources were numbered through the session, and not from 1
UNVERIFIED = "unverified"  # on a delegate's answer: what its own evidence lacked
RECALLED = "recalled"  # the message came from memory, not from this run
FIXED = "fixed"  # the message recurs, so a local model keeps it on disk: ALWAYS or IN_A_SET_UP
MALFORMED = "malformed"  # call id -> arguments that weren't valid JSON
REFUSED = "refused"  # the tool wasn't run
ATTACHED = "attached"  # files and images, as in attachments.py
MADE = "made"  # on a tool's result: the paths of the files that the call made
ROWS = "rows"  # on a tool's result: what its query gave, as in rows.py
PICTURES = "pictures"  # the message only carries tools' pictures to the model, and is never stored
QUESTION = "question"  # the person's own words, where attachments have been written into the text
SEND_BACK = "send_back"  # a server's own fields, which it wants back with the call
UNDONE = "undone"  # in an export: the turn is hidden from memory
FACTS = "facts"  # the numbers of the remembered facts that the message lists
# Keys in `response_metadata`.
MAKER = "maker"  # the model that wrote the reply
SURPRISE = "surprise"  # minus the logarithm of the probability that a local model gave its reply
GROUNDS = "grounds"  # of a run's answer: what it rests on
STEPS_LEFT = "steps_left"  # when a tool's call ended
CALLS_KEPT = "calls_kept"  # on the last message before the step limit: how many model calls led up to it
SECONDS, TRACEBACK = "seconds", "traceback"  # of a tool's call

ALWAYS, IN_A_SET_UP = 1, 2
ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}
# Each step goes over every call so far, and `json.dumps` would build an encoder for each.
_sorted_json = json.JSONEncoder(sort_keys=True, default=str).encode
_readable_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@dataclass(frozen=True)
class Call:
    message: AIMessage
    call: ToolCall
    result: ToolMessage | None

    @property
    def ran_and_failed(self) -> bool:
        return bool(self.result and self.result.status == "error" and not self.result.additional_kwargs.get(REFUSED))

    @property
    def signature(self) -> str:
        return signature_of(self.call)


def signature_of(call: ToolCall) -> str:
    return _sorted_json([call["name"], call["args"]])


def calls_in(messages: Sequence[BaseMessage]) -> Iterator[Call]:
    """Each tool call with its result. Some servers reuse ids, so a result must follow its call."""
    for position, message in enumerate(messages):
        if isinstance(message, AIMessage) and message.tool_calls:
            results: dict[str | None, ToolMessage] = {}
            for index in range(position + 1, len(messages)):
                if not isinstance(later := messages[index], ToolMessage):
                    break
                results[later.tool_call_id] = later
            for call in message.tool_calls:
                yield Call(message, call, results.get(call["id"]))


def turns_in(messages: Sequence[BaseMessage]) -> int:
    """The replies that call tools. --max-steps counts these."""
    return sum(isinstance(message, AIMessage) and bool(message.tool_calls) for message in messages)


def new_call_id() -> str:
    return f"call_{uuid4().hex[:12]}"


def last_calling(messages: Sequence[BaseMessage]) -> AIMessage:
    """The reply whose tool calls are being made."""
    return next(message for message in reversed(messages) if isinstance(message, AIMessage))


def last_results(messages: Sequence[BaseMessage]) -> list[ToolMessage]:
    """The tool results that the messages end with."""
    results = takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))
    return cast(list[ToolMessage], list(results)[::-1])


def step_of(message: AIMessage, call: ToolCall, result: ToolMessage) -> Step:
    return Step(message.text.strip(), call["name"], call["args"], str(result.text), result.status == "error")


def steps_in(messages: Sequence[BaseMessage]) -> list[Step]:
    return [step_of(c.message, c.call, c.result) for c in calls_in(messages) if c.result]


def files_made_in(messages: Sequence[BaseMessage]) -> list[str]:
    made = (call.result.additional_kwargs.get(MADE) for call in calls_in(messages) if call.result)
    return list(dict.fromkeys(str(path) for paths in made if isinstance(paths, list) for path in paths))


def as_recalled(message: BaseMessage) -> BaseMessage:
    return message.model_copy(update={"id": None, "additional_kwargs": {**message.additional_kwargs, RECALLED: True}})


def with_metadata(message: BaseMessage, more: dict[str, int]) -> BaseMessage:
    return message.model_copy(update={"response_metadata": message.response_metadata | more})


def with_reasoning_of(source: AIMessage, rewritten: AIMessage) -> AIMessage:
    """Some servers want their reasoning back with every reply, in whatever form the reply is sent."""
    if SEND_BACK in source.additional_kwargs:
        rewritten.additional_kwargs[SEND_BACK] = source.additional_kwargs[SEND_BACK]
        rewritten.response_metadata[MAKER] = source.response_metadata.get(MAKER)
    return rewritten


def is_recalled(message: BaseMessage) -> bool:
    return bool(message.additional_kwargs.get(RECALLED))


def this_run(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    return [message for message in messages if not is_recalled(message)]


def question_in(messages: Sequence[BaseMessage]) -> str:
    return next((own_words(m) for m in this_run(messages) if isinstance(m, HumanMessage)), "")


def own_words(message: BaseMessage) -> str:
    return str(message.additional_kwargs.get(QUESTION, message.text))


def role_of(message: BaseMessage) -> str:
    return ROLES.get(message.type, message.type)


def is_undone(message: BaseMessage) -> bool:
    return message.additional_kwargs.get(UNDONE) is True


def readable(message: BaseMessage) -> str:
    """The message's text, with its tool calls written out."""
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    lines = [f"{call['name']}({_readable_json(call['args'])})" for call in calls]
    return "\n".join(filter(None, [str(message.text), *lines]))

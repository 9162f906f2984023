"""The forms in which a program may give a question, and the turns before it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import RunnableConfig

from agent.core.errors import UsageError
from agent.events import PendingCall
from agent.memory.history import sendable
from agent.messages.attachments import Attachment, attached_to, other_parts, with_images_attached
from agent.text.strings import one_line

_QUESTION_KEYS = ("input", "question", "messages")
_HISTORY_KEYS = ("chat_history", "history", "messages")
_ATTACHMENT_KEYS = ("image", "images", "image_url", "file", "files", "attachments")
_ROLES = ("user", "human", "assistant", "ai", "system", "developer")


def read_input(given: Any, chat_history: Any = None) -> tuple[str, list[Attachment], list[BaseMessage] | None]:
    earlier = _history(chat_history, "chat_history")
    if isinstance(given, Mapping):
        given, more = _in_a_dict(given)
        earlier += more
    asked = _as_messages(given)
    if not (asked and isinstance(asked[-1], HumanMessage)):
        raise UsageError('Give text, {"input": text}, a prompt, or messages that end with the user\'s.')
    messages = [with_images_attached(message) for message in (*earlier, *asked)]
    if kinds := sorted({kind for message in messages for kind in other_parts(message)}):
        held = ", ".join(kinds)
        raise UsageError(f"A message may hold text, and images as data, and one holds: {held}. Use ask(files=…).")
    return str(messages[-1].text), attached_to(messages[-1]), list(sendable(messages[:-1])) or None


def _in_a_dict(given: Mapping[str, Any]) -> tuple[Any, list[BaseMessage]]:
    """The question, and the turns before it."""
    asked, earlier = next((key for key in _QUESTION_KEYS if key in given), ""), []
    for key, value in given.items():
        if key in _ATTACHMENT_KEYS and value is not None:
            raise UsageError(f"In place of {key!r}, put an image in a message, or use ask(files=…).")
        if key not in (asked, "agent_scratchpad") and (key in _HISTORY_KEYS or _are_messages(value)):
            earlier += _history(value, key)
    return given.get(asked), earlier


def _as_messages(given: Any) -> list[BaseMessage]:
    if isinstance(given, str | BaseMessage):
        return [HumanMessage(given if isinstance(given, str) else given.content)]
    return _converted(given, "The input") if isinstance(given, PromptValue | list | tuple) else []


def decisions_in(approve: Any, pending: Sequence[PendingCall]) -> dict[str, bool | str]:
    """A pending call that isn't named is refused."""
    ids = [call.id for call in pending]
    if isinstance(approve, bool):
        return dict.fromkeys(ids, approve)
    if not isinstance(approve, Collection):
        raise UsageError(f"approve is a bool, ids, or a dict by id, not {approve!r}.")
    listed = [approve] if isinstance(approve, str) else approve
    given = dict(listed) if isinstance(listed, Mapping) else {getattr(each, "id", each): True for each in listed}
    if unknown := given.keys() - set(ids):
        waiting = ", ".join(ids) or "none"
        raise UsageError(f"approve names {min(map(str, unknown))}, and the pending calls are: {waiting}.")
    return {call: decision if isinstance(decision := given.get(call, False), str) else decision is True for call in ids}


def _history(turns: Any, name: str) -> list[BaseMessage]:
    """LangChain's old memories give one text, and its old chains pairs of a question and its answer."""
    if not turns:
        return []
    if isinstance(turns, str):
        return [SystemMessage(turns)]
    if isinstance(turns, list) and all(isinstance(t, tuple) and len(t) == 2 and t[0] not in _ROLES for t in turns):
        turns = [said for pair in turns for said in zip(("user", "assistant"), pair, strict=True)]
    return _converted(turns, name)


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, BaseMessage) for item in value)


def _converted(value: Any, name: str) -> list[BaseMessage]:
    try:
        return convert_to_messages(value)
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        cause = one_line(str(error).partition("For troubleshooting")[0], 200)
        raise UsageError(f"{name} must be a list of messages: {cause}") from None


def session_in(config: RunnableConfig | None, takes_a_thread: bool) -> object:
    """Inside a LangGraph graph, `thread_id` is that graph's, and several agents may be given the same one."""
    given = (config or {}).get("configurable", {})
    is_ours = takes_a_thread and "checkpoint_ns" not in given
    return given.get("session_id", given.get("thread_id") if is_ours else None)

"""The forms in which a program may give a question, and the turns before it."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue

from agent.core.errors import UsageError
from agent.memory.history import sendable
from agent.messages.attachments import attachments_in
from agent.text.strings import one_line

_QUESTION_KEYS = ("input", "question", "messages")
_HISTORY_KEYS = ("chat_history", "history")


def question_and_history(given: Any) -> tuple[str, list[BaseMessage] | None]:
    messages: list[BaseMessage] = []
    if isinstance(given, Mapping):
        asked = next((key for key in _QUESTION_KEYS if key in given), None)
        for key, value in given.items():
            if key != asked and value and (key in _HISTORY_KEYS or _are_messages(value)):
                # LangChain's old memories give the turns as one text.
                messages += [SystemMessage(value)] if isinstance(value, str) else _converted(value, key)
        given = given.get(asked)
    if isinstance(given, str | BaseMessage):
        messages.append(HumanMessage(given if isinstance(given, str) else given.content))
    elif isinstance(given, PromptValue | list | tuple) and (converted := _converted(given, "The input")):
        messages += converted
    else:
        messages = []
    if not (messages and isinstance(messages[-1], HumanMessage)):
        raise UsageError('Give text, {"input": text}, a prompt, or messages that end with the user\'s.')
    if kinds := sorted({kind for message in messages for kind in attachments_in(message)}):
        raise UsageError(f"The agent takes only text, and a message holds: {', '.join(kinds)}. Leave that out.")
    return str(messages[-1].text), list(sendable(messages[:-1])) or None


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, BaseMessage) for item in value)


def _converted(value: Any, name: str) -> list[BaseMessage]:
    try:
        return convert_to_messages(value)
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        cause = one_line(str(error).partition("For troubleshooting")[0], 200)
        raise UsageError(f"{name} must be a list of messages: {cause}") from None

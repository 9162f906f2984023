"""LangChain's Anthropic model, sending back only the thinking that is still valid.

A thinking block is signed together with the tools and with all that came before it. Once any of that has changed, as
when the context is cut or memory shows other turns, the server refuses the block. It takes the message without it.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from anthropic import BadRequestError
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

_WRITTEN_AFTER = "written_after"  # in a reply's `additional_kwargs`: the digest of its prompt
_THINKING = ("thinking", "redacted_thinking")
_BAD_BLOCK = re.compile(r"(?i)invalid \W?(?:signature|data)\W? in \W?(?:redacted_)?thinking")


class AnthropicChat(ChatAnthropic):
    def _stream(self, messages: list[BaseMessage], *args: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        try:
            yield from self._stamped_stream(messages, *args, **options)
        except BadRequestError as error:  # for a cause that doesn't show here, such as another account's key
            if not _BAD_BLOCK.search(str(error)):
                raise
            yield from self._stamped_stream(list(map(_without_thinking, messages)), *args, **options)

    def _stamped_stream(self, messages: list[BaseMessage], *args: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        valid, digest = _with_valid_thinking(messages, options)
        for number, chunk in enumerate(super()._stream(valid, *args, **options)):
            if number == 0:
                chunk.message.additional_kwargs[_WRITTEN_AFTER] = digest
            yield chunk

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        valid, digest = _with_valid_thinking(messages, options)
        result = super()._generate(valid, *args, **options)
        result.generations[0].message.additional_kwargs[_WRITTEN_AFTER] = digest
        return result


def _with_valid_thinking(messages: list[BaseMessage], options: dict[str, Any]) -> tuple[list[BaseMessage], str]:
    """The messages to send, and their digest."""
    # The older models, which take a budget, don't check what came before a block, and demand it back with its call.
    is_checked = "budget_tokens" not in options.get("thinking", {})
    prompt, valid = hashlib.sha256(_as_bytes(options.get("tools"))), []
    for message in messages:
        if is_checked and message.additional_kwargs.get(_WRITTEN_AFTER) != prompt.hexdigest():
            message = _without_thinking(message)
        valid.append(message)
        prompt.update(_as_bytes([message.type, message.content, getattr(message, "tool_calls", None)]))
    return valid, prompt.hexdigest()


def _without_thinking(message: BaseMessage) -> BaseMessage:
    if isinstance(message.content, str):
        return message
    blocks = [block for block in message.content if isinstance(block, str) or block.get("type") not in _THINKING]
    return message.model_copy(update={"content": blocks})


def _as_bytes(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, default=str).encode()

"""Telling a front end's own request, as for a chat's title, tags or follow-ups, from a person's question.

Such a request quotes the conversation. With tools, the model would do again what the person asked for there.
Unless they are set up to, front ends send no header for it, so the frame of their built-in template is the only sign.
"""

import re
from collections.abc import Mapping

from langchain_core.messages import BaseMessage

_HEADER = "x-openwebui-task"
_FRAMES = [
    # Open WebUI. A question that it has added documents to starts alike, and has <context> first.
    re.compile(r"### Task:(?:(?!<context>).)*?<chat_history>", re.DOTALL),
    re.compile(r"Your task is to reflect the speaker's likely facial"),
    re.compile(r"You have been provided with a set of responses from various models"),
    # LibreChat
    re.compile(r"Provide a concise, 5-word-or-less title"),
    re.compile(r"Analyze this conversation and provide:\n1\. The detected language"),
]
_ITS_OWN_TOOLS = "Available Tools: [{"  # starts the system message with which Open WebUI has a model pick among those


def is_chore(headers: Mapping[str, str], metadata: object, question: str, history: list[BaseMessage]) -> bool:
    if headers.get(_HEADER) or (isinstance(metadata, dict) and str(metadata.get("task")).endswith("_generation")):
        return True
    if any(message.text.startswith(_ITS_OWN_TOOLS) for message in history[:1] if message.type == "system"):
        return True
    return any(frame.match(question) for frame in _FRAMES)

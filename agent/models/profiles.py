"""What the libraries know of a model, under its own name or a dated one."""

import re
from collections.abc import Callable
from typing import TypeVar

from langchain_core.language_models import BaseChatModel

from agent.models.endpoint import Endpoint
from agent.models.prices import listed

Chat = TypeVar("Chat", bound=BaseChatModel)
_DATE = re.compile(r"[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest)$")


def with_profile(make: Callable[[str], Chat], name: str, endpoint: Endpoint) -> Chat:
    chat = make(name)
    if not chat.profile and _DATE.search(name):
        chat.profile = make(_DATE.sub("", name)).profile
    if not chat.profile and (known := listed(name, endpoint)) and known.model.context_window:
        chat.profile = {"max_input_tokens": known.model.context_window}
    return chat

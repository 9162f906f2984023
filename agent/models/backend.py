"""The model behind a runner: loaded once, and shared by its runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel

from agent.errors import require_extra
from agent.events import Progress
from agent.prompts import Prompts
from agent.scope import Scope
from agent.settings import Settings
from agent.text import estimate_tokens

UNKNOWN_CONTEXT_WINDOW = 8192


@dataclass
class Backend:
    chat: BaseChatModel
    name: str
    context_window: int = UNKNOWN_CONTEXT_WINDOW
    count_tokens: Callable[[str], int] = estimate_tokens
    options: dict[str, Any] = field(default_factory=dict)  # sent with every call, until refused
    url: str | None = None
    local: bool = False  # runs in this process, and takes a grammar
    base_model: bool = False  # has no chat template
    takes_tools: bool = True


def load_backend(settings: Settings, prompts: Prompts, scope: Scope) -> Backend:
    if not settings.is_local:
        from agent.models.hosted import hosted_backend

        return hosted_backend(settings)
    require_extra("local", "With no OPENAI_API_KEY, or with hf:, a local model")
    scope.emit(Progress("Starting torch"))
    from agent.models.local.chat_model import LocalChatModel

    chat = LocalChatModel.load(settings, prompts, scope)
    return Backend(
        chat,
        settings.model,
        chat.context_window,
        chat.count_tokens,
        options=_sampling(settings),
        local=True,
        base_model=not chat.template.is_chat,
        takes_tools=False,
    )


def own_backend(chat: BaseChatModel, settings: Settings) -> Backend:
    """For any LangChain chat model that a program brings."""
    name = getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__
    window = settings.context_window or (chat.profile or {}).get("max_input_tokens") or UNKNOWN_CONTEXT_WINDOW
    takes_tools = type(chat).bind_tools is not BaseChatModel.bind_tools
    return Backend(chat, str(name), window, options=_sampling(settings), takes_tools=takes_tools)


def _sampling(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)

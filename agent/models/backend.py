"""The model behind a runner: loaded once, and shared by its runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages.ai import UsageMetadata

from agent.config.settings import Settings
from agent.models.abilities import UNKNOWN_CONTEXT_WINDOW, Abilities
from agent.models.endpoint import Endpoint
from agent.models.prices import FREE, Rates, listed, price, stated_rates

STREAM = "stream"  # among the options that a server can refuse
SCHEMA = "answer_schema"
_DATE = re.compile(r"[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest)$")

Options = dict[str, Any]  # of a call
Chat = TypeVar("Chat", bound=BaseChatModel)


@dataclass
class Backend:
    chat: BaseChatModel
    name: str
    abilities: Abilities = field(default_factory=Abilities)
    options: Options = field(default_factory=dict)  # sent with every call
    endpoint: Endpoint | None = None
    rates: Rates | None = None  # in place of the price list's
    in_process: bool = False  # has no server to allow for
    may_cut_prompts: bool = False  # without saying so
    how_to_get_it: str = "Choose another with -m."  # when the server has no such model
    translate: Callable[[Options], Options] = dict  # into this server's words; it may change what it is given
    schema_options: Callable[[dict[str, Any], bool], Options] = lambda schema, has_tools: {}
    learn: Callable[[str], bool] = lambda refusal: False  # whether it will now ask differently
    release: Callable[[], None] = lambda: None  # lets go of memory at once
    refused: set[str] = field(default_factory=set)  # options that the server has turned down
    served_as: str | None = None  # the model that a deployment turns out to be
    usual_endings: set[str] = field(default_factory=set)  # finish reasons of its own that mean no harm

    @property
    def identity(self) -> str:
        """Replies are marked with it, since only their maker takes them back whole."""
        return f"{type(self.chat).__name__} {self.name}"

    @property
    def is_free(self) -> bool:
        return self.rates == FREE

    def price(self, usage: UsageMetadata) -> float | None:
        costs = (price(name, self.endpoint, self.rates, usage) for name in (self.name, self.served_as) if name)
        return next((cost for cost in costs if cost is not None), None)

    def why_unpriced(self) -> str | None:
        """None if --max-cost can be kept with this model."""
        if self.price(UsageMetadata(input_tokens=1, output_tokens=1, total_tokens=2)) is not None:
            return None
        return (
            f"{self.name} has no known price, so --max-cost can't be kept. Leave that out, or give the dollars "
            f'per million tokens in and out under [prices] in config.toml: "{self.name}" = [0.5, 2]'
        )


def hosted_backend(chat: BaseChatModel, settings: Settings, endpoint: Endpoint, **more: Any) -> Backend:
    return Backend(chat, settings.model_name, _abilities(chat, settings), sampling(settings), endpoint, **more)


def own_backend(chat: BaseChatModel, settings: Settings) -> Backend:
    """For any LangChain chat model that a program brings."""
    name = getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__
    backend = Backend(chat, str(name), _abilities(chat, settings), sampling(settings), may_cut_prompts=True)
    if isinstance(chat, GenericFakeChatModel):  # its stream leaves out tool calls
        backend.refused.add(STREAM)
    is_free = getattr(chat, "is_free", False)  # as the scripted model of `agent.testing` is
    backend.rates = stated_rates(settings, backend.name) or (FREE if is_free else None)
    return backend


def with_profile(make: Callable[[str], Chat], name: str, endpoint: Endpoint) -> Chat:
    """With what the libraries know of the model, under its own name or a dated one."""
    chat = make(name)
    if not chat.profile and _DATE.search(name):
        chat.profile = make(_DATE.sub("", name)).profile
    if not chat.profile and (known := listed(name, endpoint)) and known.model.context_window:
        chat.profile = {"max_input_tokens": known.model.context_window}
    return chat


def _abilities(chat: BaseChatModel, settings: Settings) -> Abilities:
    profile, usual = chat.profile or {}, settings.provider_rows[settings.provider].usual_window
    return Abilities(
        native_tools=type(chat).bind_tools is not BaseChatModel.bind_tools,
        images=profile.get("image_inputs"),
        context_window=settings.context_window or profile.get("max_input_tokens") or usual or UNKNOWN_CONTEXT_WINDOW,
    )


def sampling(settings: Settings) -> Options:
    return settings.model_dump(include={"temperature", "max_tokens", "reasoning_effort"}, exclude_none=True)

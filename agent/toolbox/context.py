"""What a tool can reach while it runs."""

import os
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool

from agent.config.prompts import Prompts
from agent.config.secrets import keep_secret, redact
from agent.config.settings import Settings
from agent.core.errors import ToolError, UsageError
from agent.core.monitor import Monitor
from agent.events import Source
from agent.messages.attachments import fitting_length
from agent.models.abilities import Abilities
from agent.store.facts import Facts
from agent.text import ranking
from agent.toolbox.abandoned import AbandonedCalls

if TYPE_CHECKING:
    import httpx2

OUTPUT_CHARACTERS = 16_000
_ROOM_FOR_A_NOTE = 1000
_LONGEST_WAIT_SECONDS = 30


@dataclass
class Scope:
    """What the tool calls of one run share. Outside a run it is empty."""

    model: Callable[[], BaseChatModel]
    abilities: Callable[[], Abilities] = Abilities
    messages: Callable[[], list[BaseMessage]] = list
    attachments: Mapping[str, str] = field(default_factory=dict)
    facts: Facts | None = None
    deps: Any = None
    run: str = ""
    session: str = ""
    loop: AbstractEventLoop | None = None  # the caller's, for async tools
    asker: "Context | None" = None
    abandoned: AbandonedCalls = field(default_factory=AbandonedCalls)
    source_numbers: dict[str, int] = field(default_factory=dict)  # by URL
    state: dict[Any, Any] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Context:
    settings: Settings
    tools: Mapping[str, BaseTool]
    _prompts: Prompts
    _scope: Scope
    _monitor: Monitor
    sources: list[Source] = field(default_factory=list)
    secrets_used: set[str] = field(default_factory=set)
    abandoned: bool = False  # nobody is waiting for the call any more

    @property
    def model(self) -> BaseChatModel:
        """The run's model. Its calls are retried, counted and stored like the loop's own."""
        return self._scope.model()

    @property
    def deps(self) -> Any:
        """What the caller gave as `deps=`. The model never sees it."""
        return self._scope.deps

    @property
    def run(self) -> str:
        return self._scope.run

    @property
    def session(self) -> str:
        return self._scope.session

    @property
    def facts(self) -> Facts:
        """What is remembered of this run's user between conversations."""
        if not self._scope.facts:
            raise ToolError(self.prompt("memory.nobodys_facts"))
        return self._scope.facts

    @property
    def messages(self) -> list[BaseMessage]:
        """The conversation so far: what memory recalled, and then this run."""
        return self._scope.messages()

    @property
    def asker(self) -> "Context | None":
        """In a delegate, the context of the call that asked it. Its question is then a model's words."""
        return self._scope.asker

    @property
    def attachments(self) -> Mapping[str, str]:
        """The whole text of each of the conversation's attachments, by name."""
        return self._scope.attachments

    @property
    def state(self) -> dict[Any, Any]:
        """Shared by the tool calls of this run, and then dropped."""
        return self._scope.state

    def cite(self, title: str, url: str) -> int:
        """List a source under the answer. The model can cite it by the number returned, as [n]."""
        self.sources.append(Source(str(title), str(url)))
        with self._scope.lock:
            numbers = self._scope.source_numbers
            return numbers.setdefault(str(url), max(numbers.values(), default=0) + 1)

    def warn(self, text: str) -> None:
        """Tell the person, once in a run. The model isn't told."""
        self._monitor.warn_once(redact(str(text)))

    def first_part(self, text: str) -> str:
        """As much of its start as the model should be given at once, leaving room to say what is left."""
        abilities, start = self._scope.abilities(), text[: OUTPUT_CHARACTERS - _ROOM_FOR_A_NOTE]
        if len(start) < len(text):
            start = start[: start.rfind("\n", len(start) // 2) + 1 or None]
        return start[: fitting_length(start, max(abilities.memory_tokens, 100), abilities.count_tokens)]

    def to_text(self, data: bytes, name: str = "") -> str:
        """Of a PDF, with a form feed between pages, or an Office, HTML or text file. `ToolError` says why not."""
        from agent.documents.convert import to_text

        return to_text(data, name, self.settings.codec)

    def page_text(self, url: str) -> str:
        """The main text at a URL. A private address is refused, unless --fetch-host names it."""
        from agent.documents.download import download
        from agent.documents.reading import page_text

        seconds = min(_LONGEST_WAIT_SECONDS, self.settings.tool_timeout)
        return page_text(download(url, self.settings.fetch_host, seconds), self.settings.codec)

    def http(self, url: str) -> "httpx2.Client":
        """A client for that server, with a timeout, and with no proxy if the server is on this machine."""
        from agent.core.http import client_for

        return client_for(url, timeout=min(_LONGEST_WAIT_SECONDS, self.settings.tool_timeout), follow_redirects=True)

    def rank(self, query: str, texts: Sequence[str]) -> list[str]:
        """The texts, most relevant first."""
        return ranking.rank(query, texts)

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Each text's relevance. 0 means that it shares no word with the query."""
        return ranking.bm25(query, texts)

    def prompt(self, name: str, /, **values: Any) -> str:
        """A filled template from the prompt folders."""
        return self._prompts.render(name, **values)

    def secret(self, name: str) -> str:
        """From the environment, or `[secrets]` in config.toml. It is hidden from then on."""
        stored = self.settings.secrets.get(name)
        value = os.environ.get(name) or (stored.get_secret_value() if stored else None)
        if not value:
            raise ToolError(self.prompt("tool.no_secret", secret=name))
        keep_secret(value)
        self.secrets_used.add(value)
        return value


current: ContextVar[Context] = ContextVar("tool_context")


def is_abandoned() -> bool:
    return bool((call := current.get(None)) and call.abandoned)


def callers_loop() -> AbstractEventLoop | None:
    return call._scope.loop if (call := current.get(None)) else None


def monitor_of_the_call() -> Monitor:
    return context()._monitor


def context() -> Context:
    try:
        return current.get()
    except LookupError:
        raise UsageError("context() works only while the agent runs a tool. Try `agent tools run`.") from None

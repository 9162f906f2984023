"""What a tool can reach while it runs."""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel

from agent.config.prompts import Prompts
from agent.config.secrets import keep_secret, redact
from agent.config.settings import Settings
from agent.core.errors import ToolError, UsageError
from agent.core.monitor import Monitor
from agent.events import Source
from agent.text import ranking


@dataclass
class Context:
    settings: Settings
    _prompts: Prompts
    _model: Callable[[], BaseChatModel]
    _monitor: Monitor
    sources: list[Source] = field(default_factory=list)
    secrets_used: set[str] = field(default_factory=set)
    abandoned: bool = False  # nobody is waiting for the call any more

    @property
    def model(self) -> BaseChatModel:
        """The run's model. Its calls are retried, counted and stored like the loop's own."""
        return self._model()

    def cite(self, title: str, url: str) -> None:
        """List a source under the answer."""
        self.sources.append(Source(str(title), str(url)))

    def warn(self, text: str) -> None:
        """Tell the person, once in a run. The model isn't told."""
        self._monitor.warn_once(redact(str(text)))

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


def context() -> Context:
    try:
        return current.get()
    except LookupError:
        raise UsageError("context() works only while the agent runs a tool. Try `agent tools run`.") from None

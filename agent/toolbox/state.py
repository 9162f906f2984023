"""The state of a run, as far as tools can reach it. The loop's `RunContext` adds the store and the limits."""

import secrets
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage

from agent.config.paths import files_of_a_run
from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.events import Event
from agent.messages.transcript import files_made_in
from agent.models.abilities import Abilities
from agent.models.caller import Caller
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.store.facts import Facts
from agent.toolbox.abandoned import AbandonedCalls
from agent.toolbox.folder import Folder
from agent.toolbox.toolset import Toolset


@dataclass(eq=False, repr=False, kw_only=True)
class RunState(Monitor):
    """As a `Monitor`, it is the run's event sink and its cancellation. `agent tools run` uses one with no run."""

    listener: InitVar[Callable[[Event], None]]
    settings: Settings
    prompts: Prompts
    tools: Toolset = field(default_factory=lambda: Toolset([]))
    models: Models | None = None
    facts: Facts | None = None
    id: str = ""
    session: str = ""
    attachments: Mapping[str, str] = field(default_factory=dict)
    recalled: Sequence[BaseMessage] = ()
    deps: Any = None
    loop: AbstractEventLoop | None = None  # the caller's, for async tools
    asker: "RunState | None" = None  # the run from one of whose tool calls this one was started
    abandoned: AbandonedCalls = field(default_factory=AbandonedCalls)
    cut_off: set[Hashable] = field(default_factory=set)  # calls of this run, or of its delegates, that timed out
    source_numbers: dict[str, int] = field(default_factory=dict)  # by URL
    shared_by_tools: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self, listener: Callable[[Event], None]) -> None:
        super().__init__(listener)
        self._transcript: list[BaseMessage] = []
        self._lock = threading.Lock()
        self._folder: Folder | None = None

    @cached_property
    def caller(self) -> Caller:
        if not self.models:
            raise UsageError("A tool's description can't use the model.")
        return Caller(self.models.backend(self), self.settings, self, Meter(self.settings.max_cost))

    @property
    def abilities(self) -> Abilities:
        """With no run, no model is loaded only for this."""
        return self.caller.backend.abilities if self.id else Abilities()

    @property
    def transcript(self) -> list[BaseMessage]:
        """The run's own messages, without what memory recalled."""
        with self._lock:
            return list(self._transcript)

    @property
    def steps_left(self) -> int | None:
        return None

    @property
    def outermost(self) -> "RunState":
        return self.asker.outermost if self.asker else self

    @property
    def folder(self) -> Folder:
        """A run that another has asked shares that one's folder and limit, unless it has an `out` of its own."""
        if self.asker and self.settings.out in (None, self.asker.settings.out):
            return self.asker.folder
        with self._lock:
            if not self._folder:
                own = files_of_a_run(self.settings.home, self.id or f"tool-{secrets.token_hex(4)}")
                self._folder = Folder(own, self.settings, self.prompts, self.warn_once, files_made_in(self._transcript))
            return self._folder

    def number_of(self, url: str) -> int:
        with self._lock:
            if url not in self.source_numbers:
                earlier, highest = self.earlier_numbers
                self.source_numbers[url] = earlier.get(url) or max([highest, *self.source_numbers.values()]) + 1
            return self.source_numbers[url]

    @cached_property
    def earlier_numbers(self) -> tuple[dict[str, int], int]:
        """Those of the session's sources by URL, and the highest number that it has used."""
        return {}, 0

"""Starting and resuming runs with one set of settings, tools and models."""

import threading
import traceback
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from types import TracebackType
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig

from agent.config.loading import BY_ITS_KEY
from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.config.settings import Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.events import Event
from agent.loop.context import RunContext
from agent.loop.graph import build_graph
from agent.loop.run import Run
from agent.memory.history import History
from agent.models.backend import Backend
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.models.run_model import RunModel
from agent.store import Store
from agent.store.records import RunRecord, storable
from agent.store.runs import new_run_id
from agent.store.sessions import checked_name, new_session_name
from agent.text.strings import QUESTION_CHARACTERS
from agent.toolbox.catalog import Catalog, ToolLike
from agent.toolbox.execute import Executor
from agent.toolbox.toolset import Toolset


def today() -> str:
    return f"{date.today():%A, %Y-%m-%d}"


def check_question(question: str) -> None:
    if not question.strip():
        raise UsageError("The question is empty.")
    if len(question) > QUESTION_CHARACTERS:
        raise UsageError(f"The question is over {QUESTION_CHARACTERS:,} characters. Search a long file with --docs.")


class Runner:
    """What outlives a run: settings, prompts, the store, tools, models and the compiled graph."""

    def __init__(
        self,
        settings: Settings,
        tools: Sequence[ToolLike] = (),
        model: BaseChatModel | Backend | None = None,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
        store: Store | None = None,
        executor: Callable[..., Executor] = Executor,
    ) -> None:
        """A replay brings its own `store` and `executor`."""
        self.settings, self._middleware, self._executor = settings, middleware, executor
        self.prompts = prompts = Prompts(settings)
        self.store = store or Store(settings.home)
        self.catalog = Catalog(settings, tools)
        self.tools = Toolset([*self.catalog.tools(), *(t for each in middleware for t in getattr(each, "tools", []))])
        self.models = Models(settings, prompts, model)
        self._graph: Any = None
        self._compiling = threading.Lock()
        why = settings.origins.get("model", "")
        self._notices = [
            *settings.warnings,
            *[f"Using {settings.model}, {why}. -m names another."] * why.startswith(BY_ITS_KEY),
            *(self._describe(warning) for warning in self.catalog.warnings),
            *(f"{file} overrides no prompt. Check its name." for file in prompts.unused_files()),
            *(f"{file} is no longer used, and can be deleted." for file in prompts.retired_files()),
        ]

    def take_notices(self) -> list[str]:
        """Warnings about the set-up, each given once."""
        notices, self._notices = self._notices, []
        return notices

    def change_settings(self, settings: Settings) -> None:
        """Another model or memory, with the same tools."""
        self.settings, self.models, self._graph = settings, self.models.under(settings), None

    def start(
        self,
        question: str,
        session: str | None = None,
        history: Sequence[BaseMessage] | None = None,
        config: RunnableConfig | None = None,
    ) -> Run:
        """`history`, from a caller who keeps the conversation, takes the place of memory. `config` brings callbacks."""
        check_question(question)
        name = new_session_name() if session is None else checked_name(session)
        run_id = new_run_id()
        self.store.claim_new(run_id, name)
        try:
            asked = HumanMessage(storable(question))
            record = self.store.runs.start(run_id, name, asked, today(), self.settings.stored())
        except BaseException:
            self.store.release(run_id)
            raise
        return Run(self, record, history, config)

    def resume(self, record: RunRecord) -> Run:
        if not self.store.claim_again(record):
            raise UsageError(f"Run {record.id} is still going on in another process.")
        record = self.store.runs.get(record.id)  # it may have ended since it was read
        if not record.can_resume:
            self.store.release(record.id)
            raise UsageError(f"Run {record.id} has ended. To ask more: agent ask -c -s {record.session}")
        if not any(isinstance(message, HumanMessage) for message in self.store.runs.messages(record)):
            self.store.release(record.id)
            raise UsageError(f"The question of run {record.id} is damaged in the store. Ask it again.")
        self.store.runs.reopen(record)
        return Run(self, record)

    def context(self, record: RunRecord, listener: Callable[[Event], None]) -> RunContext:
        parts = self.store, self.settings, self.prompts, self.tools, self.models
        return RunContext(record, *parts, self._executor, listener)

    def graph(self, model: BaseChatModel) -> Any:
        with self._compiling:
            self._graph = self._graph or build_graph(model, self.catalog.tools(), self._middleware)
            return self._graph

    def model(self, monitor: Monitor) -> RunModel:
        """For work outside a run."""
        return RunModel(backend=self.models.backend(monitor), settings=self.settings, monitor=monitor, meter=Meter())

    def history(self, session: str, monitor: Monitor) -> History:
        """A session as memory sees it, outside a run."""
        sessions, model = self.store.sessions, partial(self.model, monitor)
        last = sessions.last_position(session)
        return History(sessions, session, last, self.settings, self.prompts, self.models, model, monitor)

    def close(self) -> None:
        self.catalog.close()
        self.models.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _describe(self, warning: Exception) -> str:
        debug = self.settings.debug and warning.__cause__
        return redact("".join(traceback.format_exception(warning)) if debug else str(warning))

"""Starting and resuming runs with one set of settings, tools and models."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool

from agent.config.addresses import check_may_be_sent
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.prompts import Prompts
from agent.config.settings import NOBODY, OWN_MODEL, OWNER, AttachedTable, Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.documents.reading import image_as_text, without_its_table
from agent.loop.assistants import settings_under
from agent.loop.context import RunContext
from agent.loop.delegation import delegate_tool, delegates_among
from agent.loop.graph import build_graph
from agent.loop.notices import notices_of
from agent.loop.options import RunOptions
from agent.loop.resuming import check_resumable, close_calls
from agent.loop.run import Run
from agent.memory.history import History
from agent.messages.attachments import (
    Attachment,
    attached_to,
    files_in,
    is_partly_shown,
    named_apart,
    tables_among,
    with_room_shared,
)
from agent.messages.transcript import ATTACHED
from agent.models.backend import Backend
from agent.models.caller import Caller
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.store import Store
from agent.store.facts import Facts
from agent.store.records import Holder, RunRecord, storable
from agent.store.runs import another_users, new_run_id
from agent.store.sessions import checked_name, is_a_delegates, new_session_name
from agent.text.strings import QUESTION_CHARACTERS
from agent.toolbox.abandoned import AbandonedCalls
from agent.toolbox.catalog import Catalog, ToolLike
from agent.toolbox.context import current
from agent.toolbox.execute import Executor
from agent.toolbox.toolset import Toolset

_CHOOSING_TOOLS = [*settings_with(Is.TOOL_CHOICE), "encoding"]
_NO_TOOLS = Toolset([])


def today() -> str:
    return f"{date.today():%A, %Y-%m-%d}"


def check_question(question: str, files: Sequence[Attachment] = ()) -> None:
    if not (question.strip() or files):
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
        askers: Sequence[Path] = (),
    ) -> None:
        """A replay brings its own `store` and `executor`. `askers` are the assistants that delegate to this one."""
        self._given, self._middleware, self._executor = tools, middleware, executor
        self._askers = [*askers, *(Path(file).resolve() for file in filter(None, [settings.assistant]))]
        self._compiling, self._assistants = threading.Lock(), ExitStack()
        self._middlewares_tools = [tool for each in middleware for tool in getattr(each, "tools", [])]
        self.settings, self.prompts = settings, Prompts(settings)
        self.store = store or Store(settings.home)
        self.models = Models(settings, model)
        self._abandoned = AbandonedCalls()
        self._graphs: WeakKeyDictionary[Toolset, Any]
        self._take_tools(settings, self.prompts)
        self._notices = self._notices_of_the_set_up()

    def take_notices(self) -> list[str]:
        """Warnings about the set-up, each given once."""
        notices, self._notices = self._notices, []
        return notices

    def change_settings(self, settings: Settings) -> None:
        """If they can't be used, nothing changes."""
        prompts, models = Prompts(settings), self.models.under(settings)
        if any(getattr(settings, name) != getattr(self.settings, name) for name in _CHOOSING_TOOLS):
            old = self.catalog
            self._take_tools(settings, prompts)
            old.close()
        said = set(self._notices_of_the_set_up())
        self.settings, self.prompts, self.models, self._graphs = settings, prompts, models, WeakKeyDictionary()
        self._notices += [notice for notice in self._notices_of_the_set_up() if notice not in said]

    def assistant(self, file: Path, host: Settings | None = None) -> "Runner":
        """A runner for it, which is closed with this one."""
        settings = settings_under(host or self.settings, file)
        own_model = self.models.backend(Monitor()) if settings.origins.get("model") == OWN_MODEL else None
        runner = self._assistants.enter_context(Runner(settings, model=own_model, askers=self._askers if host else ()))
        runner.take_notices()
        return runner

    def description(self) -> str:
        """For whoever has this agent as a tool."""
        return self.settings.description or self.prompts.render("tool.delegate", name=self.settings.assistant_name)

    def start(self, question: str, session: str | None = None, options: RunOptions | None = None) -> Run:
        options = options or RunOptions()
        check_question(question, options.files)
        options = replace(options, files=self.usable(options.files, options.without_tools))
        self.check_cost_limit()
        name = new_session_name()
        if session is not None:
            name = checked_name(session)
            options = self._after_last_turn(name, options)
        settings = self._settings_for(options)
        holder = Holder(settings.user or OWNER, options.by_program)
        asked, run_id = self._with_files(HumanMessage(storable(question)), options.files, name), new_run_id()
        self.store.claim_new(run_id, name)
        try:
            record = self.store.runs.start(run_id, name, asked, today(), settings.stored(), holder)
        except BaseException:
            self.store.release(run_id)
            raise
        return self.run(record, options)

    def check_access(self, session: str, user: str | None) -> None:
        """Before any of a session is shown or sent. With no user it is the owner who asks, who can read the store."""
        if user and self.store.sessions.exists(session) and self.store.sessions.holder(session).user != user:
            raise another_users(session)
        for last in self.store.runs.turns(session, 1):
            check_may_be_sent(session, last.settings, self.settings)

    def _after_last_turn(self, session: str, options: RunOptions) -> RunOptions:
        asking = self._settings_for(options).user
        self.check_access(session, asking)
        for last in self.store.runs.turns(session, 1):
            close_calls(self.store, last, self.prompts)
        if asking or (user := self.store.sessions.holder(session).user) == OWNER:
            return options
        return replace(options, settings={**options.settings, "user": user})  # a conversation keeps its user

    def check_cost_limit(self, is_limited: bool = False) -> None:
        """Refuse a limit that can't be kept. `is_limited`: an agent above this one has a limit."""
        is_limited = is_limited or self.settings.max_cost is not None
        for models in (self.models, self.models.fallback):
            if is_limited and models and not models.is_free and (why := models.backend(Monitor()).why_unpriced()):
                raise UsageError(why)
        for delegate in delegates_among(self.tools):
            delegate.check_cost_limit(is_limited)

    def usable(self, files: Sequence[Attachment], without_tools: bool = False) -> list[Attachment]:
        """The attachments as this model and these tools can take them."""
        if any("image" in file for file in files) and self.models.abilities().images is False:
            files = [image_as_text(file, self.settings) if "image" in file else file for file in files]
        if any("table" in file for file in files) and (without_tools or not self.catalog.takes_tables()):
            files = [without_its_table(file) if "table" in file else file for file in files]
        return list(files)

    def _with_files(self, asked: HumanMessage, files: Sequence[Attachment], session: str) -> HumanMessage:
        if files:
            abilities = self.models.abilities()
            named = named_apart(files, self._files_of(session))
            for file in named:
                file.pop("on_disk", None)
            room = 2 * abilities.memory_tokens
            asked.additional_kwargs[ATTACHED] = with_room_shared(named, room, abilities.count_tokens)
        return asked

    def resume(self, record: RunRecord, options: RunOptions | None = None) -> Run:
        options = options or RunOptions()
        self.check_cost_limit()
        self.check_access(record.session, user=None)
        if record.status == "paused" and is_a_delegates(record.session) and not current.get(None):
            raise UsageError(f"Run {record.id} is a delegate's. Resume the run that asked it.")
        if not self.store.claim_again(record):
            raise UsageError(f"Run {record.id} is still going on in another process.")
        try:
            tools, _ = self._tools_for(record, options, self._files_of(record.session))
            max_steps = self._settings_for(options).max_steps
            check_resumable(self.store, record, tools, options.by_program, max_steps)
            self.store.runs.reopen(record, max_steps)
        except BaseException:
            self.store.release(record.id)
            raise
        return self.run(record, options)

    def run(self, record: RunRecord, options: RunOptions) -> Run:
        """Of a question that is already in the store."""
        settings, asking_call = self._settings_for(options), current.get(None)
        files = self._files_of(record.session)
        tools, warnings = self._tools_for(record, options, files)
        if tables := tables_among(files):
            settings = settings.model_copy(update={"attached_tables": tables})
        new_context = partial(
            RunContext,
            record=record,
            options=options,
            settings=settings,
            prompts=self.prompts,
            store=self.store,
            models=self.models,
            tools=tools,
            attachments={name: file["text"] for name, file in files.items() if file["text"]},
            facts=Facts.for_a_run(self.store.database, settings, options.by_program),
            asker=asking_call.run_state if asking_call else None,
            abandoned=self._abandoned,
            new_executor=self._executor,
        )
        run = Run(new_context, self._graph)
        for notice in (*self.take_notices(), *warnings):
            run.context.warn_once(notice)
        return run

    def _tools_for(
        self, record: RunRecord, options: RunOptions, files: dict[str, Attachment]
    ) -> tuple[Toolset, list[str]]:
        """`files` are its session's attachments. With the warnings about their tables, if it has brought one."""
        if options.without_tools or not files:
            return _NO_TOOLS if options.without_tools else self.tools, []
        own = attached_to(self.store.runs.messages(record)[0])
        # Memory may leave out an earlier turn's attachment.
        shown = {file["name"] for file in own if not is_partly_shown(file)}
        is_all_shown = all(name in shown for name, file in files.items() if file["text"])
        tools, warnings = self._with_tools_for_files(tables_among(files), not is_all_shown)
        return tools, warnings if any("table" in file for file in own) else []

    def _toolset_for_files(self, tables: tuple[AttachedTable, ...], reads_files: bool) -> tuple[Toolset, list[str]]:
        if not (tables or reads_files):
            return self.tools, []
        reading = self.catalog.file_tools() if reads_files else []
        querying, warnings = self.catalog.table_tools(tables) if tables else ([], [])
        return Toolset([*self.tools.off.values(), *reading, *self.tools.by_name.values(), *querying]), warnings

    def _files_of(self, session: str) -> dict[str, Attachment]:
        return files_in(self.store.sessions.with_attachments(session))

    def _graph(self, model: BaseChatModel, tools: Toolset) -> Any:
        with self._compiling:
            if tools not in self._graphs:
                ours = [tool for tool in tools.by_name.values() if not any(tool is t for t in self._middlewares_tools)]
                self._graphs[tools] = build_graph(model, ours, self._middleware)
            return self._graphs[tools]

    def caller(self, monitor: Monitor) -> Caller:
        """For work outside a run."""
        return Caller(self.models.backend(monitor), self.settings, monitor, Meter(self.settings.max_cost))

    def history(self, session: str, monitor: Monitor) -> History:
        """A session as memory sees it, outside a run."""
        settings, sessions, caller = self.settings, self.store.sessions, partial(self.caller, monitor)
        self.check_access(session, None if settings.user == NOBODY else settings.user)  # the owner's eval is nobody
        last, facts = sessions.last_position(session), Facts.for_a_run(self.store.database, settings)
        return History(sessions, session, last, settings, self.prompts, self.models, caller, monitor, facts)

    def close(self) -> None:
        self.catalog.close()
        self._assistants.close()
        self.models.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _settings_for(self, options: RunOptions) -> Settings:
        changed = {name: value for name, value in options.settings.items() if value != getattr(self.settings, name)}
        if not changed:
            return self.settings
        origins = self.settings.origins | dict.fromkeys(changed, "flag")
        return self.settings.model_copy(update=changed | {"origins": origins})

    def _take_tools(self, settings: Settings, prompts: Prompts) -> None:
        self.catalog = catalog = Catalog(settings, prompts, self._given, partial(self._delegate, settings))
        in_use = [*catalog.tools(), *self._middlewares_tools]
        off = [tool for tool in catalog.off if all(tool.name != each.name for each in in_use)]
        self.tools = Toolset([*in_use, *off])
        self._with_tools_for_files = lru_cache(maxsize=4)(self._toolset_for_files)
        self._graphs = WeakKeyDictionary()

    def _delegate(self, host: Settings, file: Path) -> BaseTool:
        if file.resolve() in self._askers:
            circle = " → ".join(each.stem for each in (*self._askers, file))
            raise UsageError(f"The assistants ask each other in a cycle: {circle}. Take one out of the other's tools.")
        runner = self.assistant(file, host)
        return delegate_tool(file.stem, runner.description(), lambda: runner, RunOptions())

    def _notices_of_the_set_up(self) -> list[str]:
        return list(notices_of(self.settings, self.prompts, self.catalog, self.tools))

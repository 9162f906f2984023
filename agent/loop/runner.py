"""Starting and resuming runs with one set of settings, tools and models."""

import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from functools import cache, partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool

from agent.config.addresses import check_may_be_sent
from agent.config.loading import BY_ITS_KEY
from agent.config.prompts import Prompts
from agent.config.remembered import FROM_SESSION, described
from agent.config.secrets import redact
from agent.config.settings import OWN_MODEL, OWNER, Settings
from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.events import Event
from agent.loop.assistants import settings_under
from agent.loop.context import RunContext
from agent.loop.delegation import RUNNER, delegate_tool
from agent.loop.graph import build_graph
from agent.loop.options import RunOptions
from agent.loop.run import Run
from agent.loop.unanswered import close_calls, unanswered_calls
from agent.memory.history import History
from agent.messages.attachments import Attachment, attached_to, is_partly_shown, named_apart, texts_in, with_room_shared
from agent.messages.signature import loose_name
from agent.messages.transcript import ATTACHED
from agent.models.backend import Backend
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.models.run_model import RunModel
from agent.store import Store
from agent.store.facts import Facts
from agent.store.records import Holder, RunRecord, storable
from agent.store.runs import new_run_id
from agent.store.sessions import checked_name, new_session_name
from agent.text.strings import QUESTION_CHARACTERS
from agent.toolbox.abandoned import AbandonedCalls
from agent.toolbox.catalog import Catalog, ToolLike
from agent.toolbox.define import option_of
from agent.toolbox.execute import Executor
from agent.toolbox.toolset import OFF, Toolset

_CHOOSING_TOOLS = (
    "tool",
    "add_tool",
    "drop_tool",
    "tools_dir",
    "no_tools",
    "docs",
    "data",
    "mcp",
    "skills",
    "encoding",
)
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
        self.models = Models(settings, self.prompts, model)
        self._abandoned = AbandonedCalls()
        self._graphs: dict[Toolset, Any]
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
        self.settings, self.prompts, self.models, self._graphs = settings, prompts, models, {}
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
        self.check_attachments(options.files)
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
        return Run(self, record, options)

    def check_user(self, session: str, options: RunOptions | None = None) -> None:
        """With no user named, it is the owner who asks, and the owner can read the whole store."""
        if user := self._settings_for(options or RunOptions()).user:
            self.store.sessions.check_user(session, user)

    def _after_last_turn(self, session: str, options: RunOptions) -> RunOptions:
        for last in self.store.runs.turns(session, 1):
            self.check_user(session, options)
            check_may_be_sent(session, last.settings, self.settings)
            close_calls(self.store, last, self.prompts)
        user = self.store.sessions.holder(session).user
        if user == OWNER or self._settings_for(options).user:
            return options
        return replace(options, settings={**options.settings, "user": user})  # a conversation keeps its user

    def check_cost_limit(self, is_limited: bool = False) -> None:
        """Refuse a limit that can't be kept. `is_limited`: an agent above this one has a limit."""
        is_limited = is_limited or self.settings.max_cost is not None
        for models in (self.models, self.models.fallback):
            if not (is_limited and models) or models.is_free:
                continue
            model = RunModel(
                backend=models.backend(Monitor()), settings=self.settings, monitor=Monitor(), meter=Meter()
            )
            if why := model.why_unpriced():
                raise UsageError(why)
        for tool in self.tools.by_name.values():
            if runner := option_of(tool, RUNNER):
                runner().check_cost_limit(is_limited)

    def check_attachments(self, files: Sequence[Attachment]) -> None:
        images = [file["name"] for file in files if "image" in file]
        if images and self.models.abilities().images is False:
            raise UsageError(
                f"{self.settings.model} doesn't take images ({images[0]}). Name a model that does with -m."
            )

    def _with_files(self, asked: HumanMessage, files: Sequence[Attachment], session: str) -> HumanMessage:
        if files:
            abilities = self.models.abilities()
            named = named_apart(files, texts_in(self.store.sessions.with_attachments(session)))
            asked.additional_kwargs[ATTACHED] = with_room_shared(
                named, 2 * abilities.memory_tokens, abilities.count_tokens
            )
        return asked

    def resume(self, record: RunRecord, options: RunOptions | None = None) -> Run:
        options = options or RunOptions()
        self.check_cost_limit()
        check_may_be_sent(record.session, record.settings, self.settings)
        if not self.store.claim_again(record):
            raise UsageError(f"Run {record.id} is still going on in another process.")
        try:
            self._reopen(record, options)
        except BaseException:
            self.store.release(record.id)
            raise
        return Run(self, record, options)

    def _reopen(self, record: RunRecord, options: RunOptions) -> None:
        if not record.can_resume:
            raise UsageError(f"Run {record.id} has ended. To ask more: agent ask -c -s {record.session}")
        transcript = self.store.runs.messages(record)
        if not any(isinstance(message, HumanMessage) for message in transcript):
            raise UsageError(f"The question of run {record.id} is damaged in the store. Ask it again.")
        waiting, setup = unanswered_calls(transcript), self.store.runs.setup(record)
        needed = {tool.name for tool in setup.tools if not tool.metadata.get(OFF)} if setup else set()
        if options.by_program or not self.store.sessions.holder(record.session).by_program:
            needed &= {call["name"] for call in waiting}
        if missing := needed - self._tools_for(record, options)[0].by_name.keys():
            raise UsageError(
                f"Run {record.id} needs the tool {min(missing)}, which isn't here, so it was left as it is. "
                "Resume it from the program, or with the set-up, that started it."
            )
        self.store.runs.reopen(record, must_be_last=bool(waiting) or record.status == "paused")

    def context(self, record: RunRecord, options: RunOptions, listener: Callable[[Event], None]) -> RunContext:
        tools, attachments = self._tools_for(record, options)
        parts = self.store, self._settings_for(options), self.prompts, tools, self.models, options
        return RunContext(record, *parts, self._executor, listener, attachments, self._abandoned)

    def _tools_for(self, record: RunRecord, options: RunOptions) -> tuple[Toolset, dict[str, str]]:
        """With the texts of its session's attachments."""
        attachments = texts_in(self.store.sessions.with_attachments(record.session))
        if options.without_tools:
            return _NO_TOOLS, attachments
        own = attached_to(self.store.runs.messages(record)[0]) if attachments else []
        # Memory may leave out an earlier turn's attachment.
        is_all_shown = attachments.keys() <= {file["name"] for file in own if not is_partly_shown(file)}
        return self.tools if is_all_shown else self._with_file_tools(), attachments

    def graph(self, model: BaseChatModel, tools: Toolset) -> Any:
        with self._compiling:
            if tools not in self._graphs:
                ours = [tool for tool in tools.by_name.values() if not any(tool is t for t in self._middlewares_tools)]
                self._graphs[tools] = build_graph(model, ours, self._middleware)
            return self._graphs[tools]

    def model(self, monitor: Monitor) -> RunModel:
        """For work outside a run."""
        meter = Meter(self.settings.max_cost)
        return RunModel(backend=self.models.backend(monitor), settings=self.settings, monitor=monitor, meter=meter)

    def history(self, session: str, monitor: Monitor) -> History:
        """A session as memory sees it, outside a run."""
        sessions, model = self.store.sessions, partial(self.model, monitor)
        last = sessions.last_position(session)
        facts = Facts.for_a_run(self.store.database, self.settings)
        return History(sessions, session, last, self.settings, self.prompts, self.models, model, monitor, facts)

    def close(self) -> None:
        self.catalog.close()
        self._assistants.close()
        self.models.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _settings_for(self, options: RunOptions) -> Settings:
        changed = {name: value for name, value in options.settings.items() if value != getattr(self.settings, name)}
        if not changed:
            return self.settings
        return self.settings.model_copy(
            update=changed | {"origins": self.settings.origins | dict.fromkeys(changed, "flag")}
        )

    def _take_tools(self, settings: Settings, prompts: Prompts) -> None:
        self.catalog = catalog = Catalog(settings, prompts, self._given, partial(self._delegate, settings))
        in_use = [*catalog.tools(), *self._middlewares_tools]
        off = [tool for tool in catalog.off if all(tool.name != each.name for each in in_use)]
        self.tools = tools = Toolset([*in_use, *off])
        self._with_file_tools = cache(lambda: Toolset([*catalog.file_tools(), *tools.by_name.values(), *off]))
        self._graphs = {}

    def _delegate(self, host: Settings, file: Path) -> BaseTool:
        if file.resolve() in self._askers:
            circle = " → ".join(each.stem for each in (*self._askers, file))
            raise UsageError(f"The assistants ask each other in a cycle: {circle}. Take one out of the other's tools.")
        runner = self.assistant(file, host)
        return delegate_tool(file.stem, runner.description(), lambda: runner, RunOptions())

    def _notices_of_the_set_up(self) -> list[str]:
        settings, names = self.settings, set(map(loose_name, self.tools.by_name))
        why = settings.origins.get("model", "")
        kept = described(settings, [name for name, origin in settings.origins.items() if origin == FROM_SESSION])
        return [
            *settings.warnings,
            *(
                f"Using {url}, which this folder's .env names. It gets your facts only if you give --user, or set "
                f"{variable} in the environment."
                for variable, url in settings.dotenv_addresses.items()
            ),
            *[f"Using {settings.model}, {why}. -m names another."] * why.startswith(BY_ITS_KEY),
            *[f"This conversation keeps {kept}."] * bool(kept),
            *(self._describe(warning) for warning in self.catalog.warnings),
            *(f"--allow {name} names no tool in use." for name in settings.allow if loose_name(name) not in names),
            *(f"{file} overrides no prompt. Check its name." for file in self.prompts.unused_files()),
        ]

    def _describe(self, warning: Exception) -> str:
        debug = self.settings.debug and warning.__cause__
        return redact("".join(traceback.format_exception(warning)) if debug else str(warning))

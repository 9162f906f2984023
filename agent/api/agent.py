"""The agent, for Python programs."""

import asyncio
import weakref
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from agent.api.inputs import decisions_in, read_input, session_in
from agent.config.assistants import find_assistant
from agent.config.loading import load_settings
from agent.config.paths import default_home
from agent.config.schemas import read_schema
from agent.config.settings import NOBODY, OWN_MODEL, OWNER, Settings, as_list, named_user
from agent.core.errors import AgentError, UsageError
from agent.documents.reading import read_attachment
from agent.events import Event, Finished, Result
from agent.loop.delegation import delegate_tool
from agent.loop.options import RunOptions
from agent.loop.run import Run, events_of
from agent.loop.runner import Runner
from agent.toolbox.catalog import ToolLike

Tool = str | Path | ToolLike | Runnable[Any, str]
_HOOKS = ("before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
Approve = bool | Collection[str] | Mapping[str, bool | str]


class CallOptions(TypedDict, total=False):
    session: str | None
    files: str | Path | Sequence[str | Path]
    user: str | None  # whose facts and sessions these are; None is someone unknown
    deps: Any  # reaches tools as `context().deps`
    schema: Any  # a pydantic model, a dict or a file


class Agent(Runnable[Any, str]):
    """A model with tools and a memory. It prints nothing.

    model: a name as for -m, or any LangChain chat model.
    tools: functions, LangChain tools, named agents, names or files. They replace the default set, as -t does.
    add_tool: the same, added to the set.
    session: remember under this name. Without it, each question starts afresh.
    middleware: LangChain's `AgentMiddleware`, or your own. The first is the outermost.
    name: with a `description`, it lets this agent be another's tool.
    approval: "pause" ends a run before a call that needs confirmation, for `resume` to go on.
    options: any setting, such as max_steps=5, memory="window" or schema=MyPydanticModel.
    """

    def __init__(
        self,
        model: str | BaseChatModel | None = None,
        tools: Tool | Sequence[Tool] | None = None,
        *,
        add_tool: Tool | Sequence[Tool] = (),
        session: str | None = None,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
        name: str | None = None,
        approval: Literal["refuse", "pause"] = "refuse",
        **options: Any,
    ) -> None:
        chat = model if isinstance(model, BaseChatModel) else None
        if chat is not None:
            options["model"] = f"openai:{type(chat).__name__}"  # only a label for the stored run
            options.setdefault("home", getattr(chat, "scratch_home", None))
        elif isinstance(model, str | None):
            options["model"] = model
        else:
            raise UsageError(f"model must be a name or a LangChain chat model, not {type(model).__name__}.")
        if not (isinstance(middleware, Sequence) and all(isinstance(each, AgentMiddleware) for each in middleware)):
            raise UsageError("middleware takes a list of instances of LangChain's AgentMiddleware.")
        for each, hook in product(middleware, _HOOKS):
            if _overrides(each, f"a{hook}") and not _overrides(each, hook):
                raise UsageError(f"{each.name} has only an async {hook}. Runs are on threads, so write a sync one.")
        if approval not in ("refuse", "pause"):
            raise UsageError(f'approval is "refuse" or "pause", not {approval!r}.')
        (names, objects), (more_names, more_objects) = _sorted_out(tools), _sorted_out(add_tool)
        settings = load_settings({"tool": None if tools is None else names, "add_tool": more_names or None} | options)
        if chat is not None:
            settings.origins["model"] = OWN_MODEL
        self.session, self.name = session, name or settings.assistant_name
        output_type = _output_type(options.get("schema"))
        self._options = RunOptions(output_type=output_type, may_pause=approval == "pause", by_program=True)
        self._runner = Runner(settings, [*objects, *more_objects], chat, middleware)
        self._close = weakref.finalize(self, self._runner.close)

    @classmethod
    def load(cls, assistant: str | Path, **options: Any) -> Self:
        """From AGENT_HOME/assistants/NAME.toml, or from a file. The options win over it."""
        home = Path(options["home"]).expanduser() if options.get("home") else default_home()
        return cls(assistant=str(find_assistant(str(assistant), home)), **options)

    @property
    def settings(self) -> Settings:
        return self._runner.settings

    @property
    def tools(self) -> list[BaseTool]:
        return list(self._runner.tools.by_name.values())

    def ask(self, question: str, config: RunnableConfig | None = None, **options: Unpack[CallOptions]) -> Result:
        """Run to the end. A failed run is a `Result` too, so look at its `status`."""
        return self._start(question, config, _checked(options)).result()

    def stream(  # type: ignore[override]
        self, question: Any, config: RunnableConfig | None = None, **options: Unpack[CallOptions]
    ) -> Iterator[Event]:
        """The run's events, ending with `Finished`. Leaving early interrupts the run."""
        yield from self._start(question, config, _checked(options))

    def resume(
        self, run: str | Result, approve: Approve = (), config: RunnableConfig | None = None, **options: Any
    ) -> Result:
        """Go on with a run that paused, failed or was interrupted. It takes `deps` and `schema` anew.

        max_steps: a new total. With a higher one, a run that reached its step limit goes on too.
        approve: True or False for all pending calls, the ids of those approved, or by id a bool or a reason to refuse.
        """
        return self._resume(run, approve, config, options).result()

    async def aask(self, question: str, config: RunnableConfig | None = None, **options: Unpack[CallOptions]) -> Result:
        """Async tools run on the caller's loop. Cancelling it stops the run."""
        return await _result_of(self.aevents(question, config, **options))

    def aevents(
        self, question: Any, config: RunnableConfig | None = None, **options: Unpack[CallOptions]
    ) -> AsyncIterator[Event]:
        """As `stream`. Cancelling it, or closing it early, stops the run."""
        return events_of(lambda loop: self._start(question, config, _checked(options), loop))

    async def aresume(
        self, run: str | Result, approve: Approve = (), config: RunnableConfig | None = None, **options: Any
    ) -> Result:
        return await _result_of(events_of(lambda loop: self._resume(run, approve, config, options, loop)))

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> str:
        """As a Runnable: the answer. It raises `AgentError` unless the run's status is `answered`."""
        return self._invoke(input, config, lambda given, config: self._start(given, config, options))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> str:
        """Cancelling it stops the run."""
        loop, started = asyncio.get_running_loop(), Future[Run]()

        def start(given: Any, config: RunnableConfig) -> Run:
            started.set_result(self._start(given, config, options, loop))
            return started.result()

        try:
            return await run_in_executor(config, self._invoke, input, config, start)
        except asyncio.CancelledError:
            started.add_done_callback(lambda run: run.result().stop())
            raise

    def transform(self, input: Iterator[Any], config: RunnableConfig | None = None, **options: Any) -> Iterator[str]:
        """Inside a chain that streams, the next link wants the answer and not the events."""
        first, *rest = input
        for piece in rest:
            first += piece
        yield self.invoke(first, config, **options)

    def close(self) -> None:
        """Stop the MCP servers and close the store. This also happens on exit."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _invoke(self, input: Any, config: RunnableConfig | None, start: Callable[[Any, RunnableConfig], Run]) -> str:
        def answer(given: Any, run_manager: Any, config: RunnableConfig) -> str:
            result = start(given, config).result()
            if result.status != "answered":
                raise AgentError(result.error)
            return result.answer or ""

        return self._call_with_config(answer, input, config)

    def _start(self, given: Any, config: RunnableConfig | None, options: Mapping[str, Any], loop: Any = None) -> Run:
        question, files, history = read_input(given, options.get("chat_history"))
        files += [read_attachment(source, self.settings) for source in as_list(options.get("files") or ())]
        named = options.get("session_id", session_in(config, takes_a_thread=not self.session))
        session = options.get("session") or (self.session if named is None else str(named))
        chosen = replace(self._for(config, options, loop), history=history, files=files)
        return self._open().start(question, session, chosen)

    def _resume(
        self, run: str | Result, approve: Approve, config: RunnableConfig | None, options: Any, loop: Any = None
    ) -> Run:
        record = self._open().store.runs.get(run.run if isinstance(run, Result) else run)
        if isinstance(run, Result) and run.pending != record.pending and record.pending:
            raise UsageError(f"Run {record.id} has gone on since that result, and now waits for other calls.")
        max_steps = options.pop("max_steps", max(self.settings.max_steps, record.max_steps))
        if not isinstance(max_steps, int) or max_steps < 1:
            raise UsageError("max_steps must be a whole number, from 1.")
        chosen, earlier = self._for(config, _checked(options), loop), (record.settings or {}).get("values", {})
        if chosen.settings.get("user", self.settings.user) not in (None, earlier.get("user") or OWNER):
            raise UsageError(f"Run {record.id} is another user's.")
        settings = {name: earlier.get(name) for name in ("user", "answer_schema")} | dict(chosen.settings)
        settings["max_steps"] = max_steps
        decisions = decisions_in(approve, record.pending)
        return self._runner.resume(record, replace(chosen, settings=settings, decisions=decisions))

    def _for(self, config: RunnableConfig | None, options: Mapping[str, Any], loop: Any) -> RunOptions:
        settings: dict[str, Any] = {}
        chosen = replace(self._options, config=config, deps=options.get("deps"), loop=loop)
        if (schema := options.get("schema")) is not None:
            settings["answer_schema"] = read_schema(schema)
            chosen = replace(chosen, output_type=_output_type(schema))
        places = product((options, (config or {}).get("configurable", {})), ("user", "user_id"))
        if users := [place[name] for place, name in places if name in place]:
            settings["user"] = next((named_user(user) for user in users if user is not None), NOBODY)
        return replace(chosen, settings=settings)

    def _open(self) -> Runner:
        if not self._close.alive:
            raise UsageError("This Agent has been closed. Make a new one.")
        return self._runner

    def _as_a_delegate(self) -> BaseTool:
        if not self.name:
            raise UsageError("To be a tool, an Agent needs name= and description=, or a function that calls it.")
        options = replace(self._options, settings=self.settings.model_dump(include={"user"}, exclude_none=True))
        return delegate_tool(self.name, self._runner.description(), self._open, options)


async def _result_of(events: Any) -> Result:
    async with aclosing(events):
        (finished,) = [event async for event in events if isinstance(event, Finished)]
    return finished.result


def _checked(options: Mapping[str, Any]) -> Mapping[str, Any]:
    for name in options.keys() - CallOptions.__optional_keys__:
        raise TypeError(f"There is no option {name!r} for a call. They are {', '.join(CallOptions.__annotations__)}.")
    return options


def _overrides(middleware: object, hook: str) -> bool:
    return getattr(type(middleware), hook) is not getattr(AgentMiddleware, hook)


def _output_type(schema: Any) -> type[BaseModel] | None:
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None


def _sorted_out(tools: Tool | Sequence[Tool] | None) -> tuple[list[str], list[ToolLike]]:
    """The names and files, and the objects."""
    if tools is None:
        return [], []
    names: list[str] = []
    objects: list[ToolLike] = []
    for each in tools if isinstance(tools, list | tuple | set) else [tools]:
        if isinstance(each, str | Path):
            names.append(str(each))
        elif isinstance(each, Agent):
            objects.append(each._as_a_delegate())
        elif isinstance(each, BaseTool) or (callable(each) and not isinstance(each, Runnable)):
            objects.append(each)
        elif isinstance(each, Runnable):
            raise UsageError("A chain has no name to be a tool by. Call it in a function with a docstring.")
        else:
            raise UsageError(f"A tool is a function, a LangChain tool, a name or a file, not {each!r}.")
    return names, objects

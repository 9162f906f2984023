"""The agent, for Python programs."""

import asyncio
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor
from langchain_core.tools import BaseTool

from agent.config.loading import load_settings
from agent.config.settings import OWN_MODEL, Settings, as_list
from agent.core.errors import AgentError, UsageError
from agent.documents.reading import read_attachment
from agent.events import Event, Result
from agent.loop.inputs import read_input
from agent.loop.run import Run
from agent.loop.runner import Runner
from agent.toolbox.catalog import ToolLike

Files = str | Path | Sequence[str | Path]
Tool = str | Path | ToolLike


class Agent(Runnable[Any, str]):
    """A model with tools and a memory. It prints nothing.

    model: "openai:NAME", "hf:REPO_OR_FOLDER", or any LangChain chat model.
    tools: functions, LangChain tools, names or files. They replace the default set, as -t does.
    add_tool: the same, added to the set.
    session: remember under this name. Without it, each question starts afresh.
    middleware: LangChain's `AgentMiddleware`, or your own. The first is the outermost.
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
        **options: Any,
    ) -> None:
        chat = model if isinstance(model, BaseChatModel) else None
        if chat is not None:
            options["model"] = f"openai:{type(chat).__name__}"  # only a label for the stored run
        elif isinstance(model, str | None):
            options["model"] = model
        else:
            raise UsageError(f"model must be a name or a LangChain chat model, not {type(model).__name__}.")
        if not (isinstance(middleware, Sequence) and all(isinstance(each, AgentMiddleware) for each in middleware)):
            raise UsageError("middleware takes a list of instances of LangChain's AgentMiddleware.")
        (names, objects), (more_names, more_objects) = _sorted_out(tools), _sorted_out(add_tool)
        chosen = {"tool": None if tools is None else names, "add_tool": more_names or None}
        self.session = session
        settings = load_settings(chosen | options)
        if chat is not None:
            settings.origins["model"] = OWN_MODEL
        self._runner = Runner(settings, [*objects, *more_objects], chat, middleware)
        self._close = weakref.finalize(self, self._runner.close)

    @property
    def settings(self) -> Settings:
        return self._runner.settings

    def ask(self, question: str, *, session: str | None = None, files: Files = ()) -> Result:
        """Run to the end. A failed run is a `Result` too, so look at its `status`."""
        return self._start(question, None, session, files=files).result()

    def stream(  # type: ignore[override]
        self, question: Any, config: RunnableConfig | None = None, *, session: str | None = None, files: Files = ()
    ) -> Iterator[Event]:
        """The run's events, ending with `Finished`. Leaving early interrupts the run."""
        yield from self._start(question, config, session, files=files)

    def invoke(
        self, input: Any, config: RunnableConfig | None = None, *, session: str | None = None, **options: Any
    ) -> str:
        """As a Runnable: the answer. It raises `AgentError` unless the run's status is `answered`."""
        return self._invoke(input, config, session, options, Future())

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, *, session: str | None = None, **options: Any
    ) -> str:
        """Cancelling it stops the run."""
        started: Future[Run] = Future()
        try:
            return await run_in_executor(config, self._invoke, input, config, session, options, started)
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

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _invoke(
        self,
        input: Any,
        config: RunnableConfig | None,
        session: str | None,
        options: dict[str, Any],
        started: "Future[Run]",
    ) -> str:
        def answer(given: Any, run_manager: Any, config: RunnableConfig) -> str:
            started.set_result(
                self._start(
                    given,
                    config,
                    session or options.get("session_id"),
                    options.get("chat_history"),
                    options.get("files", ()),
                )
            )
            result = started.result().result()
            if result.status != "answered":
                raise AgentError(result.error)
            return result.answer or ""

        return self._call_with_config(answer, input, config)

    def _start(
        self,
        given: Any,
        config: RunnableConfig | None,
        session: str | None,
        chat_history: Any = None,
        files: Files = (),
    ) -> Run:
        question, attached, history = read_input(given, chat_history)
        attached += [read_attachment(source, self.settings) for source in as_list(files)]
        return self._open().start(question, session or self._session_in(config), history, config, attached)

    def _open(self) -> Runner:
        if not self._close.alive:
            raise UsageError("This Agent has been closed. Make a new one.")
        return self._runner

    def _session_in(self, config: RunnableConfig | None) -> str | None:
        session = (config or {}).get("configurable", {}).get("session_id")
        return self.session if session is None else str(session)


def _sorted_out(tools: Tool | Sequence[Tool] | None) -> tuple[list[str], list[ToolLike]]:
    if tools is None:
        return [], []
    given: Any = tools if isinstance(tools, list | tuple | set) else [tools]
    if any(isinstance(each, Runnable) and not isinstance(each, BaseTool) for each in given):
        raise UsageError("An Agent or a chain has no name to be a tool by. Call it in a function with a docstring.")
    if wrong := [each for each in given if not (isinstance(each, str | Path | BaseTool) or callable(each))]:
        raise UsageError(f"A tool is a function, a LangChain tool, a name or a file, not {wrong[0]!r}.")
    names = [str(each) for each in given if isinstance(each, str | Path)]
    return names, [each for each in given if not isinstance(each, str | Path)]

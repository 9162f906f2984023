"""What outlives a run: settings, prompts, the store, tools and models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from langchain_core.tools import BaseTool

from agent.loop.graph import Graph
from agent.memory.history import History
from agent.models.abilities import Abilities
from agent.models.meter import Meter
from agent.models.provider import Models
from agent.models.run_model import CallRecord, RunModel
from agent.prompts import Prompts
from agent.scope import Scope
from agent.settings import Settings
from agent.signature import Signature
from agent.store import Store
from agent.store.records import Setup, ToolDefinition
from agent.toolbox.define import option_of
from agent.toolbox.execute import Executor


@dataclass
class Equipment:
    settings: Settings
    prompts: Prompts
    store: Store
    models: Models
    tools: list[BaseTool]
    executor: Callable[..., Executor] = Executor

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        return {tool.name: Signature.of(tool) for tool in self.tools}

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.tools)

    def setup(self, abilities: Abilities) -> Setup:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                args_schema=self.signatures[tool.name].schema,
                metadata={name: option_of(tool, name) for name in ("input", "repeatable")},
                return_direct=tool.return_direct,
            )
            for tool in self.tools
        ]
        return Setup(
            tools=tools,
            context_window=abilities.context_window,
            grammar=abilities.grammar,
            base_model=not abilities.chat,
            native_tools=abilities.native_tools,
        )

    def model(
        self,
        scope: Scope,
        meter: Meter | None = None,
        record: Callable[[CallRecord], None] = lambda call: None,
    ) -> RunModel:
        backend = self.models.backend(scope)
        return RunModel(backend=backend, settings=self.settings, scope=scope, meter=meter or Meter(), record=record)

    def history(self, session: str, scope: Scope, model: RunModel | None = None, last: int | None = None) -> History:
        sessions = self.store.sessions
        last = sessions.last_position(session) if last is None else last
        return History(
            sessions,
            session,
            last,
            self.settings,
            self.prompts,
            self.models,
            lambda: model or self.model(scope),
            scope,
        )

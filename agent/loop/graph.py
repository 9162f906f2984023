"""The one loop: LangChain's `create_agent`, with our behaviour as middleware."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, BaseMessage

from agent.draft import Draft
from agent.loop.equipment import Equipment
from agent.loop.ledger import Ledger
from agent.loop.limits import Limits
from agent.loop.protocol import Protocol
from agent.loop.schema_answer import SchemaAnswer
from agent.loop.shrink import Shrink
from agent.loop.steps import Steps
from agent.models.run_model import RunModel
from agent.react.adapter import ReactAdapter
from agent.toolbox.define import option_of


def run_loop(
    equipment: Equipment,
    model: RunModel,
    recalled: Sequence[BaseMessage],
    ledger: Ledger,
    draft: Draft,
    today: str,
) -> str:
    """Go on from what the ledger holds, until the model answers."""
    settings, prompts, scope, tools = equipment.settings, equipment.prompts, model.scope, equipment.tools
    repeatable = {tool.name for tool in tools if option_of(tool, "repeatable")}
    adapter = cache(lambda: ReactAdapter(equipment.signatures, model.backend, settings, prompts, equipment.guidance))
    middleware: list[AgentMiddleware[Any, Any]] = [  # the outermost first
        Steps(ledger, equipment.executor(tools, settings, prompts, scope, lambda: model), repeatable, scope),
        Limits(settings.max_steps, equipment.signatures, repeatable, prompts),
        *([] if settings.answer_schema is None else [SchemaAnswer(settings.answer_schema, prompts)]),
        Shrink(prompts, scope),
        Protocol(adapter, model.backend, settings, prompts, scope, draft, today),
    ]
    last = ledger.messages[-1]
    if not isinstance(last, AIMessage) or last.tool_calls:
        state: Any = {"messages": [*recalled, *ledger.messages]}
        # Limits ends the run. The graph's own limit only has to stay out of its way.
        config: Any = {"recursion_limit": 2 * settings.max_steps + 10}
        last = create_agent(model, tools, middleware=middleware).invoke(state, config)["messages"][-1]
    if not isinstance(last, AIMessage):  # a `return_direct` tool's output is the answer
        ledger.add(AIMessage(last.text))
    return str(last.text)

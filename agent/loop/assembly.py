"""Putting a run's middleware together, one concern each, and taking it through the loop."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agent.draft import Draft
from agent.loop.equipment import Equipment
from agent.loop.graph import Middleware, Parts
from agent.loop.guide import Guide, can_be_guided
from agent.loop.ledger import Ledger
from agent.loop.limits import Limits
from agent.loop.protocol import Opening, Protocol
from agent.loop.schema_answer import SchemaAnswer
from agent.loop.shrink import Shrink
from agent.loop.steps import Steps
from agent.models.run_model import RunModel
from agent.toolbox.define import option_of
from agent.transcript import RECALLED


def run_loop(
    equipment: Equipment, model: RunModel, recalled: Sequence[BaseMessage], ledger: Ledger, draft: Draft, today: str
) -> str:
    """Go on from what the ledger holds, until the model answers."""
    settings, prompts, scope, tools = equipment.settings, equipment.prompts, model.scope, equipment.tools
    repeatable = {tool.name for tool in tools if option_of(tool, "repeatable")}
    guided = can_be_guided(model.backend.abilities) and settings.guidance == "auto"
    if guided and recalled:  # a small model is trained to say that it can't know a person's name
        recalled = [SystemMessage(prompts.render("guide.remember"), additional_kwargs={RECALLED: True}), *recalled]
    opening = Opening(settings, prompts, today, guided)
    steps = Steps(ledger, equipment.executor(tools, settings, prompts, scope, lambda: model), repeatable, scope)
    middleware: list[Middleware] = [
        steps,
        Limits(settings.max_steps, equipment.signatures, repeatable, prompts),
        *([] if settings.answer_schema is None else [SchemaAnswer(settings.answer_schema, prompts)]),
        Shrink(prompts, scope),
        *([Guide(equipment.signatures, opening, prompts, settings.system)] if guided and tools else []),
        Protocol(equipment.signatures, model.backend, settings, prompts, scope, draft, opening),
    ]
    last = ledger.messages[-1]
    if not isinstance(last, AIMessage) or last.tool_calls:
        messages = [*recalled, *ledger.messages]
        last = equipment.graph.invoke(messages, Parts(model, middleware, steps), settings.max_steps)
    if not isinstance(last, AIMessage):  # a `return_direct` tool's output is the answer
        ledger.add(AIMessage(last.text))
    return str(last.text)

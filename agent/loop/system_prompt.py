"""The system messages of every prompt that isn't ReAct text."""

from langchain_core.messages import BaseMessage, SystemMessage

from agent.evidence.declining import MARK
from agent.loop.context import RunContext
from agent.messages.transcript import FIXED, IN_A_SET_UP


def system_messages(run: RunContext, has_tools: bool) -> list[BaseMessage]:
    system = run.prompts.render("system", system=run.settings.system, has_tools=has_tools, guided=run.is_guided)
    messages: list[BaseMessage] = [SystemMessage(system), context_message(run)]
    for message in messages:
        message.additional_kwargs[FIXED] = IN_A_SET_UP
    return messages


def context_message(run: RunContext) -> SystemMessage:
    """What changes from run to run. ReAct text has it too."""
    text = run.prompts.render("context", today=run.record.today, schema=run.settings.answer_schema)
    if run.tools.servers:
        text = f"{run.prompts.render('mcp.instructions', servers=run.tools.servers)}\n\n{text}"
    if _may_decline(run):
        text = f"{run.prompts.render('evidence.decline', mark=MARK)}\n\n{text}"
    return SystemMessage(text)


def _may_decline(run: RunContext) -> bool:
    """If it has somewhere to look. A guided model is asked that apart, and JSON has no place for the mark."""
    can_look = bool(run.attachments) or not all(tool.is_calculator for tool in run.tools.signatures.values())
    return can_look and run.options.asks_for_evidence and not run.is_guided and run.settings.answer_schema is None

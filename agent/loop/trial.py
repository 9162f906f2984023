"""Calling one tool as the loop would, with no loop."""

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool

from agent.arguments import read_arguments
from agent.errors import UsageError
from agent.events import ApprovalRequested, Event, Source, Step
from agent.loop.equipment import Equipment
from agent.scope import Scope
from agent.signature import Signature
from agent.toolbox.execute import Executor
from agent.transcript import sources_in, step_of


def try_tool(equipment: Equipment, tool: BaseTool, text: str, scope: Scope) -> tuple[Step, list[Source]]:
    def listen(event: Event) -> None:
        scope.emit(event)
        if isinstance(event, ApprovalRequested):
            event.settled.set()

    signature, inner = Signature.of(tool), Scope(listen)
    if signature.takes_plain_text and not text.lstrip().startswith("{"):
        arguments = dict.fromkeys(signature.parameters, text)  # as typed: quotes and new lines are kept
    elif (read := read_arguments(text, signature)) is not None:
        arguments = read
    else:
        raise UsageError(f"Give the arguments as a JSON object. The tool is {signature}.")
    call = ToolCall(name=tool.name, args=arguments, id="trial", type="tool_call")
    executor = Executor([tool], equipment.settings, equipment.prompts, inner, lambda: equipment.model(inner))
    result, message = executor.execute(call, lambda: tool.invoke(call)), AIMessage("", tool_calls=[call])
    return step_of(message, call, result), sources_in([message, result])

"""Calling one tool as the loop would, with no loop."""

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool

from agent.core.errors import UsageError
from agent.core.monitor import Monitor
from agent.events import ApprovalRequested, Event, Result
from agent.evidence.sources import numbered_sources
from agent.loop.runner import Runner
from agent.messages.arguments import read_arguments
from agent.messages.transcript import files_made_in, step_of
from agent.store.facts import Facts
from agent.toolbox.approval import Approvals
from agent.toolbox.declaration import tool_signature
from agent.toolbox.execute import Executor
from agent.toolbox.state import RunState
from agent.toolbox.toolset import Toolset


def try_tool(runner: Runner, tool: BaseTool, text: str, monitor: Monitor) -> Result:
    def listen(event: Event) -> None:
        monitor.emit(event)
        if isinstance(event, ApprovalRequested):
            event.settled.set()

    signature = tool_signature(tool)
    name = signature.main_parameter
    if name and signature.type_of(name) == "str" and not text.lstrip().startswith("{"):
        arguments = {name: text}  # as typed: quotes and new lines are kept
    elif (read := read_arguments(text, signature)) is not None:
        arguments = read
    else:
        raise UsageError(f"Give the arguments as a JSON object. The tool is {signature}.")
    call = ToolCall(name=tool.name, args=arguments, id="lone", type="tool_call")
    settings, tools = runner.settings, Toolset([tool])
    facts = Facts.for_a_run(runner.store.database, settings)
    run = RunState(
        listener=listen, settings=settings, prompts=runner.prompts, tools=tools, models=runner.models, facts=facts
    )
    executor = Executor(run, Approvals(run))
    result, message = executor.execute(call, tool.invoke), AIMessage("", tool_calls=[call])
    steps, sources = [step_of(message, call, result)], [found.source for found in numbered_sources([result]).values()]
    return Result("", "", "answered", steps=steps, sources=sources, files=files_made_in([message, result]))

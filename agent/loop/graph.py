"""The agent: LangChain's loop around a model, the tools and a list of middleware."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from agent.loop.context import RunContext
from agent.loop.middleware.call_model import CallModel
from agent.loop.middleware.check_schema import CheckSchema
from agent.loop.middleware.fall_back import FallBack
from agent.loop.middleware.fit_context import FitContext
from agent.loop.middleware.guide import Guide
from agent.loop.middleware.refuse_calls import RefuseCalls
from agent.loop.middleware.report_calls import ReportCalls
from agent.loop.middleware.resume_calls import ResumeCalls
from agent.loop.middleware.retry_direct import RetryDirect
from agent.loop.middleware.run_tools import RunTools
from agent.loop.middleware.save_steps import SaveSteps
from agent.loop.middleware.send_images import SendImages
from agent.loop.middleware.settle_calls import SettleCalls
from agent.loop.middleware.step_limit import StepLimit
from agent.loop.middleware.tool_protocol import ToolProtocol


def build_graph(model: BaseChatModel, tools: Sequence[BaseTool], users_own: Sequence[AgentMiddleware[Any, Any]]) -> Any:
    """Compiled once for a runner. All that differs from run to run comes as the `RunContext`."""
    middleware = [  # a model call, or a tool call, passes down the list
        ResumeCalls(users_own),  # at the start: finish the calls of an interrupted run
        ReportCalls(),  # tool: send its events
        SettleCalls(),  # after a model call: store users' changes, and pause for approval
        SaveSteps(),  # model and tool: store each message
        RefuseCalls(),  # tool: turn back a malformed or repeated call
        RunTools(),  # tool: have `Executor` check it, ask approval, and limit its time and output
        StepLimit(),  # model: end a run that goes on too long
        CheckSchema(),  # model: send back an answer that breaks --schema
        *users_own,
        FallBack(),  # model: change to --fallback when the retries or the credit are spent
        FitContext(),  # model: send less when the context overflows
        Guide(),  # model: lead a small one through its decisions
        ToolProtocol(),  # model: write the prompt, for native calls or ReAct text
        SendImages(),  # model: add the images, if it may take them
        CallModel(),  # model: have `RunModel` retry, count and record the call
        RetryDirect(),  # at the end: a `return_direct` tool's error is no answer
    ]
    return create_agent(model, tools, middleware=middleware, context_schema=RunContext)

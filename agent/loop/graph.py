"""The agent: LangChain's loop around a model, the tools and a list of middleware."""

from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from agent.loop.context import RunContext
from agent.loop.middleware.call_model import CallModel
from agent.loop.middleware.check_evidence import CheckEvidence
from agent.loop.middleware.check_schema import CheckSchema
from agent.loop.middleware.fall_back import FallBack
from agent.loop.middleware.fit_context import FitContext
from agent.loop.middleware.guide import Guide
from agent.loop.middleware.retry_direct import RetryDirect
from agent.loop.middleware.run_tools import RunTools
from agent.loop.middleware.save_and_resume import SaveAndResume
from agent.loop.middleware.step_limit import StepLimit


def build_graph(model: BaseChatModel, tools: Sequence[BaseTool], users_own: Sequence[AgentMiddleware[Any, Any]]) -> Any:
    """Compiled once for a runner. All that differs from run to run comes as the `RunContext`."""
    middleware = [  # a call passes down the list, and its result comes back up
        SaveAndResume(users_own),  # first, so that a reply is stored as the others leave it
        RunTools(),  # above users' own, so that their hooks run after approval and within the timeout
        StepLimit(),  # above whatever asks again, so that a step counts once
        CheckEvidence(),  # above CheckSchema, so that a second answer fits the schema too
        CheckSchema(),  # above users' own, so that it checks the answer as they leave it
        *users_own,
        FallBack(),  # below users' own, so that they see one call whichever model answers it
        FitContext(),  # below FallBack, since the other model has another context
        Guide(),  # just above CallModel, whose place it takes for a small model
        CallModel(),
        RetryDirect(),  # last, so that its hook at the end of the loop runs before users' own
    ]
    return create_agent(model, tools, middleware=middleware, context_schema=RunContext)

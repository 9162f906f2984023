"""One call of a model, whoever makes it: the loop, the guide, memory or a tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

STEP = "step"  # the purpose of a call that gives the loop its next reply


@dataclass(frozen=True)
class ModelCall:
    messages: Sequence[BaseMessage]
    purpose: str  # it is stored with the call
    tools: Sequence[dict[str, Any]] = ()  # in OpenAI's form
    tool_choice: Any = None
    schema: dict[str, Any] | None = None  # for a provider that can hold a reply to a JSON Schema
    stop: Sequence[str] = ()
    watch: Callable[[str], bool] | None = None  # is given the reply so far, and returns True to end it there
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the model's own, such as temperature
    config: RunnableConfig | None = None

    # Only a local model follows the rest.
    grammar: str | None = None  # in Lark
    logit_bias: Mapping[str, float] | None = None  # words, each with a bonus to its score
    longest_reply: int | None = None  # the most tokens worth waiting for
    may_think: bool = False  # whether --reasoning-effort applies
    has_own_cache: bool = False  # calls of this purpose begin alike, so they get a KV cache to themselves


def step_call(messages: Sequence[BaseMessage], may_think: bool = True, **fields: Any) -> ModelCall:
    return ModelCall(messages, STEP, may_think=may_think, has_own_cache=True, **fields)


Send = Callable[[ModelCall], AIMessage]


@dataclass(frozen=True)
class FinishedCall:
    call: ModelCall
    reply: AIMessage
    model: str
    seconds: float
    cost: float | None

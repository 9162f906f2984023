"""A memory is a view of the transcript: (session, question, budget) to messages."""

from collections.abc import Callable
from pkgutil import resolve_name

from langchain_core.messages import BaseMessage

from agent.config.memory_kinds import MEMORY_KINDS
from agent.memory.history import History
from agent.memory.lasting import lasting

Kind = Callable[[History, str], list[BaseMessage]]


def recall(history: History, question: str) -> list[BaseMessage]:
    if facts := lasting(history, question):  # they share the budget, but never take the last turns' place
        history = history.within(max(history.budget - history.tokens(facts), history.budget // 4))
    return [*facts, *recall_session(history, question)]


def recall_session(history: History, question: str) -> list[BaseMessage]:
    kind: Kind = resolve_name(f"agent.memory.{MEMORY_KINDS[history.settings.memory]}")
    return kind(history, question) if history.last > 0 else []

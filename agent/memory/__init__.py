"""A memory is a view of the transcript: (session, question, budget) to messages."""

from collections.abc import Callable

from langchain_core.messages import BaseMessage

from agent.config.choices import MemoryKind
from agent.memory import auto, entity, graph, recent, summary, vector
from agent.memory.history import History
from agent.memory.lasting import lasting

KINDS: dict[MemoryKind, Callable[[History, str], list[BaseMessage]]] = {
    "none": recent.none,
    "buffer": recent.buffer,
    "window": recent.window,
    "tokens": recent.tokens,
    "summary": summary.summary,
    "summary-buffer": summary.summary_buffer,
    "entity": entity.entity,
    "graph": graph.graph,
    "vector": vector.vector,
    "auto": auto.auto,
}


def recall(history: History, question: str) -> list[BaseMessage]:
    if facts := lasting(history, question):  # they share the budget, but never take the last turns' place
        history = history.within(max(history.budget - history.tokens(facts), history.budget // 4))
    return [*facts, *recall_session(history, question)]


def recall_session(history: History, question: str) -> list[BaseMessage]:
    return KINDS[history.settings.memory](history, question) if history.last > 0 else []

"""Notes on the people and things that the question mentions."""

from langchain_core.messages import BaseMessage

from agent.memory.drawn_facts import extracted, recall_facts
from agent.memory.history import History


def entity(history: History, question: str) -> list[BaseMessage]:
    notes = extracted(history, "entity", width=2, question=question)
    return recall_facts(history, question, notes, lambda note: note[:1], "memory.notes")

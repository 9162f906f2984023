"""The kinds that go by age alone."""

from langchain_core.messages import BaseMessage

from agent.memory.history import History, flatten


def none(history: History, question: str) -> list[BaseMessage]:
    return []


def buffer(history: History, question: str) -> list[BaseMessage]:
    return flatten(history.between(1, history.last))


def window(history: History, question: str) -> list[BaseMessage]:
    return flatten(history.between(history.last - history.settings.window + 1, history.last))


def tokens(history: History, question: str) -> list[BaseMessage]:
    return history.whole_or_part(lambda smaller: smaller.recent(smaller.budget))

"""A knowledge graph: the triples about what the question mentions."""

import re

from langchain_core.messages import BaseMessage

from agent.memory.drawn_facts import extracted, recall_facts
from agent.memory.extraction import Fact
from agent.memory.history import History
from agent.text.ranking import fold

_POSSESSIVE = re.compile(r"(.+?)(?:['’]s |(?<![\u3041-\u3096])の)(.+)")


def graph(history: History, question: str) -> list[BaseMessage]:
    return recall_facts(history, question, triples(history, question), lambda triple: triple[::2], "memory.triples")


def triples(history: History, question: str | None = None) -> list[Fact]:
    """With one spelling for each node."""
    spellings: dict[str, str] = {}

    def node(name: str) -> str:
        name = name.rstrip(".。") or name
        return spellings.setdefault(fold(name), name)

    found = extracted(history, "graph", width=3, question=question)
    return list(dict.fromkeys((node(start), relation, node(end)) for start, relation, end in found))


def with_owners(facts: list[Fact]) -> list[Fact]:
    """Join "Ken's mother" to Ken. Models rarely state that as a fact of its own."""
    joined = {(start, end) for start, _, end in facts}
    names = dict.fromkeys(name for fact in facts for name in fact[::2])
    owners = [(match[1], match[2], name) for name in names if (match := _POSSESSIVE.fullmatch(name))]
    return [*(fact for fact in owners if (fact[0], fact[2]) not in joined), *facts]

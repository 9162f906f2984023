"""A user's facts: all of them while they fit the budget, and past that those that bear on the question."""

from bisect import bisect
from datetime import date

from langchain_core.messages import BaseMessage, SystemMessage

from agent.memory.history import History
from agent.messages.transcript import FACTS
from agent.store.facts import Fact
from agent.text.ranking import bm25

_BEST_MATCHES = 10


def lasting(history: History, question: str) -> list[BaseMessage]:
    facts = history.facts.all() if history.facts else []
    if history.tokens(whole := _note(history, facts)) <= history.budget:
        return whole
    history.monitor.warn_once(
        f"The remembered facts are over memory's {history.budget:,} tokens, so the model is given only those that "
        "bear on the question."
    )
    best = _by_bearing(facts, question)[: history.budget]

    def note(count: int) -> list[BaseMessage]:
        return _note(history, sorted(best[:count], key=lambda fact: fact.number))

    return note(bisect(range(1, len(best) + 1), history.budget // 2, key=lambda count: history.tokens(note(count))))


def _by_bearing(facts: list[Fact], question: str) -> list[Fact]:
    """Before each match comes the later fact that is most like it, which may correct it in other words."""
    texts = [fact.text for fact in facts]
    scores = bm25(question, texts)
    order = sorted(range(len(facts)), key=lambda n: (-scores[n], -n))
    best = []
    for n in filter(scores.__getitem__, order[:_BEST_MATCHES]):
        likeness = bm25(texts[n], texts)
        later = max(range(n + 1, len(facts)), key=lambda k: (likeness[k], k), default=n)
        best += [later, n] if likeness[later] else [n]
    return [facts[n] for n in dict.fromkeys([*best, *order])]


def _note(history: History, facts: list[Fact]) -> list[BaseMessage]:
    if not facts:
        return []
    text = history.prompts.render("memory.lasting", facts=[(date.fromtimestamp(f.created), f.text) for f in facts])
    return [SystemMessage(text, additional_kwargs={FACTS: [fact.number for fact in facts]})]

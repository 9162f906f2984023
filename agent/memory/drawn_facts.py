"""Facts that a model draws from the conversation, once, and finding those that a question is about."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Sequence

from langchain_core.messages import BaseMessage, SystemMessage

from agent.events import Progress
from agent.memory.extraction import Fact, extract
from agent.memory.history import History, flatten
from agent.memory.model_calls import batches, updating
from agent.memory.relevant import last_exchanges
from agent.memory.shortlist import ONESELF, shortlist
from agent.text.ranking import bm25, fold, terms

_READ_TOKENS = 1500
_GUIDED_READ_TOKENS = 1  # a small model keeps to the facts only when given one exchange
_RECENT_SHARE = 0.25
_MOST_EXCHANGES, _MOST_FACTS, _MOST_SHOWN = 150, 400, 100


def extracted(history: History, kind: str, width: int, question: str | None = None) -> list[Fact]:
    """The facts so far, oldest first: of very many, those that may bear on `question`. A fact is `width` strings."""
    lately = " ".join(message.text for message in flatten(history.between(history.last - 1, history.last))[::-1])
    stored = history.sessions.derived(history.session, kind, history.last)
    positions = sorted(position for position, value in stored.items() if value != b"[]")
    if question is not None:
        positions = shortlist(positions, stored.__getitem__, question, lately, _MOST_EXCHANGES)
    facts: dict[int, list[Fact]] = {}
    for position in positions:
        try:
            facts[position] = list(map(tuple, json.loads(stored[position])))
        except (ValueError, TypeError):  # what is damaged is drawn again
            del stored[position]
    facts |= _drawn(history, kind, width, [p for p in range(1, history.last + 1) if p not in stored])
    found = list(dict.fromkeys(fact for position in sorted(facts) for fact in facts[position]))
    if question is None:
        return found
    return shortlist(found, lambda fact: json.dumps(fact).encode(), question, lately, _MOST_FACTS)


def _drawn(history: History, kind: str, width: int, positions: list[int]) -> dict[int, list[Fact]]:
    missing = [exchange for position in positions for exchange in history.between(position, position)]
    facts: dict[int, list[Fact]] = {}
    done = history.last - len(missing)
    with updating(history, f"{kind} facts"):
        for batch in batches(history, missing, _GUIDED_READ_TOKENS if history.abilities.grammar else _READ_TOKENS):
            if len(missing) > 3:
                history.monitor.emit(Progress("Reading the conversation (once)", done, history.last))
            found = facts[batch[-1].position] = list(map(tuple, extract(history, kind, width, batch)))
            new = dict.fromkeys((exchange.position for exchange in batch), b"[]")
            history.sessions.keep_derived(history.session, kind, new | {batch[-1].position: json.dumps(found).encode()})
            done += len(batch)
    return facts


def recall_facts(
    history: History, question: str, facts: Sequence[Fact], names: Callable[[Fact], Sequence[str]], template: str
) -> list[BaseMessage]:
    """The facts about what the question mentions, and then the last exchanges."""
    recent = last_exchanges(history, _RECENT_SHARE)[-2:]
    room = history.budget - sum(exchange.tokens for exchange in recent)
    words, lately = set(terms(question)), " ".join(message.text for message in flatten(recent))
    question, lately = fold(question), fold(lately)
    about = [f for f in facts if any(_mentions(question, name) or words & set(terms(name)) for name in names(f))]
    scores = dict(zip(facts, bm25(question, [" ".join(fact) for fact in facts]), strict=True))
    if not about:  # "Where does he live?"
        about = [f for f in facts if scores[f] or any(_mentions(lately, name) for name in names(f))]
    newest_first = about[::-1]  # of facts that score the same, the later one may be a correction
    best = sorted(newest_first, key=lambda fact: -scores[fact])[:_MOST_SHOWN]

    def note(count: int) -> list[BaseMessage]:
        if not (chosen := set(best[:count])):
            return []
        return [SystemMessage(history.prompts.render(template, facts=[f for f in about if f in chosen]))]

    fitting = bisect(range(1, len(best) + 1), room, key=lambda count: history.tokens(note(count)))
    return [*note(fitting), *flatten(recent)]


def _mentions(folded: str, name: str) -> bool:
    name = fold(name)
    if ONESELF.fullmatch(name):
        return bool(ONESELF.search(folded))
    return name in folded and bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", folded))

"""Facts that a model draws from the conversation, once, and finding those that a question is about."""

import json
import math
import re
from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress

from langchain_core.messages import BaseMessage, SystemMessage

from agent.core.errors import AgentError, UsageError
from agent.events import Progress
from agent.memory.extraction import Fact, extract
from agent.memory.history import History, flatten
from agent.memory.model_calls import batches, warn_of
from agent.memory.relevant import last_exchanges
from agent.text.ranking import bm25, fold, terms

_READ_TOKENS = 1500
_GUIDED_READ_TOKENS = 1  # a small model keeps to the facts only when given one exchange
_RECENT_SHARE = 0.25
_CANDIDATES, _MOST_SHOWN, _MOST_WORDS = 400, 100, 40
_NAMES_OF_ONESELF = ["user", "ユーザー", "私", "わたし", "僕", "俺", "自分", "\ti\t", "\tme\t", "\tmy\t"]
_ONESELF = re.compile(r"\b(?:i|me|my|mine|user)\b|私|わたし|僕|俺|自分|ユーザー")


def extracted(history: History, kind: str, width: int) -> list[Fact]:
    """Every fact so far, oldest first. A fact is `width` strings."""
    stored = _readable(history.sessions.derived(history.session, kind, history.last))
    missing = [exchange for p in range(1, history.last + 1) if p not in stored for exchange in history.between(p, p)]
    try:
        for batch in batches(history, missing, _GUIDED_READ_TOKENS if history.abilities.grammar else _READ_TOKENS):
            if len(missing) > 3:
                history.monitor.emit(Progress("Reading the conversation (once)", len(stored), history.last))
            found = json.dumps(extract(history, kind, width, batch)).encode()
            new = dict.fromkeys((exchange.position for exchange in batch), b"[]") | {batch[-1].position: found}
            history.sessions.keep_derived(history.session, kind, new)
            stored |= _readable(new)
    except UsageError:
        raise
    except AgentError as error:
        warn_of(history, f"{kind} facts", error)
    return list(dict.fromkeys(tuple(fact) for position in sorted(stored) for fact in stored[position]))


def _readable(stored: dict[int, bytes]) -> dict[int, list[list[str]]]:
    """What is damaged counts as missing, and so is drawn again."""
    with suppress(ValueError):  # all at once is much faster
        return dict(zip(stored, json.loads(b"[%b]" % b",".join(stored.values())), strict=True))
    readable = {}
    for position, value in stored.items():
        with suppress(ValueError):
            readable[position] = json.loads(value)
    return readable


def recall_facts(
    history: History,
    question: str,
    facts: Sequence[Fact],
    names: Callable[[Fact], Sequence[str]],
    template: str,
) -> list[BaseMessage]:
    """The facts about what the question mentions, and then the last exchanges."""
    recent = last_exchanges(history, history.budget, _RECENT_SHARE)[-2:]
    room = history.budget - sum(exchange.tokens for exchange in recent)
    words, lately = set(terms(question)), " ".join(message.text for message in flatten(recent))
    facts = _candidates(facts, question, lately)
    question, lately = fold(question), fold(lately)
    about = [f for f in facts if any(_mentions(question, name) or words & set(terms(name)) for name in names(f))]
    scores = dict(zip(facts, bm25(question, [" ".join(fact) for fact in facts]), strict=True))
    if not about:  # "Where does he live?"
        about = [f for f in facts if scores[f] or any(_mentions(lately, name) for name in names(f))]
    newest_first = about[::-1]  # of facts that score the same, the later one may be a correction
    best = sorted(newest_first, key=lambda fact: -scores[fact])[:_MOST_SHOWN]

    def note(count: int) -> list[BaseMessage]:
        chosen = set(best[:count])
        return [SystemMessage(history.prompts.render(template, facts=[f for f in about if f in chosen]))] * bool(count)

    fitting = bisect(range(1, len(best) + 1), room, key=lambda count: history.tokens(note(count)))
    return [*note(fitting), *flatten(recent)]


def _candidates(facts: Sequence[Fact], question: str, lately: str) -> Sequence[Fact]:
    """Those worth a closer look, in order. Looking for substrings is a hundred times faster than stemming."""
    if len(facts) <= _CANDIDATES:
        return facts
    lines = [fold("\t".join(("", *fact, ""))) for fact in facts]
    weights = dict.fromkeys(_word_starts(lately), 0.1) | dict.fromkeys(_word_starts(question), 1.0)
    if _ONESELF.search(fold(question)):
        weights |= dict.fromkeys(_NAMES_OF_ONESELF, 1.0)
    scores = [0.0] * len(lines)
    for start, weight in weights.items():
        holders = [n for n, line in enumerate(lines) if start in line]
        rarity = weight * math.log((1 + len(lines)) / (1 + len(holders)))
        for n in holders:
            scores[n] += rarity
    return [facts[n] for n in sorted(sorted(range(len(lines)), key=scores.__getitem__)[-_CANDIDATES:])]


def _word_starts(text: str) -> list[str]:
    """A stem may end otherwise than its word, as "happi" does."""
    words = list(dict.fromkeys(terms(text)))[:_MOST_WORDS]
    return [word[:-1] if len(word) > 3 and word.isalpha() else word for word in words]


def _mentions(folded: str, name: str) -> bool:
    name = fold(name)
    if _ONESELF.fullmatch(name):
        return bool(_ONESELF.search(folded))
    return name in folded and bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", folded))

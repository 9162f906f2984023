"""Facts that a model draws from the conversation, once, and finding those that a question is about."""

import json
import re
from collections.abc import Callable, Sequence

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
_ONESELF = re.compile(r"\b(?:i|me|my|mine|user)\b|私|わたし|僕|俺|自分|ユーザー")


def extracted(history: History, kind: str, width: int) -> list[Fact]:
    """Every fact so far, oldest first. A fact is `width` strings."""
    stored = history.sessions.derived(history.session, kind, history.last)
    missing = [exchange for p in range(1, history.last + 1) if p not in stored for exchange in history.between(p, p)]
    try:
        for batch in batches(history, missing, _GUIDED_READ_TOKENS if history.abilities.grammar else _READ_TOKENS):
            if len(missing) > 3:
                history.monitor.emit(Progress("Reading the conversation (once)", len(stored), history.last))
            found = json.dumps(extract(history, kind, width, batch)).encode()
            new = dict.fromkeys((exchange.position for exchange in batch), b"[]") | {batch[-1].position: found}
            history.sessions.keep_derived(history.session, kind, new)
            stored |= new
    except UsageError:
        raise
    except AgentError as error:
        warn_of(history, f"{kind} facts", error)
    return list(dict.fromkeys(tuple(fact) for position in sorted(stored) for fact in json.loads(stored[position])))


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
    words = set(terms(question))
    about = [f for f in facts if any(_mentions(question, name) or words & set(terms(name)) for name in names(f))]
    scores = dict(zip(facts, bm25(question, [" ".join(fact) for fact in facts]), strict=True))
    if not about:  # "Where does he live?"
        lately = " ".join(message.text for message in flatten(recent))
        about = [f for f in facts if scores[f] or any(_mentions(lately, name) for name in names(f))]
    note: list[BaseMessage] = []
    chosen: set[Fact] = set()
    newest_first = about[::-1]  # of facts that score the same, the later one may be a correction
    for fact in sorted(newest_first, key=lambda fact: -scores[fact])[:100]:
        chosen.add(fact)
        longer = SystemMessage(history.prompts.render(template, facts=[f for f in about if f in chosen]))
        if history.tokens([longer]) > room:
            break
        note = [longer]
    return [*note, *flatten(recent)]


def _mentions(text: str, name: str) -> bool:
    text, name = fold(text), fold(name)
    if _ONESELF.fullmatch(name):
        return bool(_ONESELF.search(text))
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text))

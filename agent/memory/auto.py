"""The default: everything while it fits, then the recent turns and the most relevant older ones."""

from collections import defaultdict
from collections.abc import Mapping

from langchain_core.messages import BaseMessage

from agent.memory.history import Exchange, History
from agent.memory.relevant import last_exchanges, with_best
from agent.memory.vector import similarities

_CANDIDATES = 200
# A conversation stays on a subject, and the answer often comes a turn after the words that match.
_NEIGHBOURS = {-2: 0.15, -1: 0.2, 0: 1.0, 1: 0.3, 2: 0.15}
_MEANING_WEIGHT = 1.0


def auto(history: History, question: str) -> list[BaseMessage]:
    return history.whole_or_part(lambda smaller: _recent_and_relevant(smaller, question))


def _recent_and_relevant(history: History, question: str) -> list[Exchange]:
    scores = _scaled(history.sessions.matching(history.session, question, history.last, _CANDIDATES))
    if history.settings.embeddings:
        for position, score in _scaled(similarities(history, question, _CANDIDATES), from_least=True).items():
            scores[position] = scores.get(position, 0.0) + _MEANING_WEIGHT * score
    chosen = with_best(history, last_exchanges(history), _spread(scores, history.last))
    # What the matches leave goes to more of the recent turns.
    taken = {exchange.position for exchange in chosen}
    room = history.budget - sum(exchange.tokens for exchange in chosen)
    for exchange in history.backwards():
        if exchange.position not in taken:
            exchange = exchange if exchange.tokens <= room else history.without_steps(exchange)
            if (room := room - exchange.tokens) < 0:
                break
            chosen.append(exchange)
    return chosen


def _scaled(scores: Mapping[int, float], from_least: bool = False) -> dict[int, float]:
    least = min(scores.values(), default=0.0) if from_least else 0.0
    span = max(scores.values(), default=0.0) - least
    return {position: (score - least) / span if span else 1.0 for position, score in scores.items()}


def _spread(scores: Mapping[int, float], last: int) -> dict[int, float]:
    spread: dict[int, float] = defaultdict(float)
    for position, score in scores.items():
        for offset, share in _NEIGHBOURS.items():
            if 1 <= position + offset <= last:
                spread[position + offset] += share * score * score
    return spread

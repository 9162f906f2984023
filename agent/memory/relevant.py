"""Filling a budget with the last exchanges, and then the older ones that score best."""

from collections.abc import Mapping

from agent.memory.history import Exchange, History

RECENT_SHARE = 0.08
_MOST_MISSES = 12


def last_exchanges(history: History, share: float = RECENT_SHARE) -> list[Exchange]:
    """Always the very last one, since "and then?" makes no sense without it."""
    if recent := history.recent(int(history.budget * share)):
        return recent
    last = next(history.backwards(), None)
    squeezed = last and history.squeezed(last, history.budget // 2)
    return [squeezed] if squeezed else []


def with_best(history: History, chosen: list[Exchange], scores: Mapping[int, float]) -> list[Exchange]:
    taken = {exchange.position: exchange for exchange in chosen}
    room = history.budget - sum(exchange.tokens for exchange in chosen)
    misses = 0
    for rank, position in enumerate(sorted(scores.keys() - taken.keys(), key=lambda p: (-scores[p], -p))):
        (exchange,) = history.between(position, position)
        if exchange.tokens > room // 2:
            exchange = history.without_steps(exchange)
        # The best match is worth having even in part.
        fitted = history.squeezed(exchange, room) if rank == 0 else exchange
        if fitted and fitted.tokens <= room:
            taken[position] = fitted
            room -= fitted.tokens
        elif (misses := misses + 1) > _MOST_MISSES:
            break
    return list(taken.values())

"""The exchanges nearest in meaning."""

from itertools import pairwise

from langchain_core.messages import BaseMessage

from agent.config.secrets import redact
from agent.core.errors import AgentError, UsageError
from agent.events import Progress
from agent.memory.history import Exchange, History, flatten
from agent.memory.relevant import last_exchanges, with_best
from agent.models.embeddings import Embedder, default_embeddings

NEAREST = 8
_BATCH = 16
_CONTEXT_CHARACTERS = 400


def vector(history: History, question: str) -> list[BaseMessage]:
    recent = last_exchanges(history)
    if len(recent) == history.last:
        return flatten(recent)
    wanted = NEAREST + len(recent)
    scores = similarities(history, question, wanted)
    scores = scores or history.sessions.matching(history.session, question, history.last, wanted)
    return flatten(with_best(history, recent, scores))


def similarities(history: History, question: str, limit: int) -> dict[int, float]:
    """The nearest exchanges, each by its nearest message. Empty if embedding fails."""
    import numpy as np

    name = history.settings.embeddings or default_embeddings(history.settings)
    try:
        embedder = history.models.embedder(name, history.monitor)
        stored = _vectors(history, f"vector in context {name}", embedder)
        (query,) = embedder.embed([question], is_query=True)
    except UsageError:
        raise
    except AgentError as error:
        history.monitor.warn_once(f"Memory is matching words in place of meaning. {redact(str(error))}")
        return {}
    scores = {
        position: float((np.frombuffer(rows, np.float32).reshape(-1, len(query)) @ query).max())
        for position, rows in stored.items()
        if rows and len(rows) % query.nbytes == 0
    }
    return {position: scores[position] for position in sorted(scores, key=lambda p: -scores[p])[:limit]}


def _vectors(history: History, kind: str, embedder: Embedder) -> dict[int, bytes]:
    stored = history.sessions.derived(history.session, kind, history.last)
    missing = [position for position in range(1, history.last + 1) if position not in stored]
    for start in range(0, len(missing), _BATCH):
        history.monitor.check()
        if len(missing) > _BATCH:
            history.monitor.emit(Progress("Embedding the conversation (once)", start, len(missing)))
        exchanges = [history.without_steps(*history.between(p, p)) for p in missing[start : start + _BATCH]]
        alone = [message.text for message in flatten(exchanges)]
        in_context = [text for exchange in exchanges for text in _after_the_one_before(history, exchange)]
        both = embedder.embed(alone + in_context, is_query=False)
        rows = iter(both[: len(alone)] + both[len(alone) :])
        new = {e.position: b"".join(next(rows).tobytes() for _ in e.messages) for e in exchanges}
        history.sessions.keep_derived(history.session, kind, new)
        stored |= new
    return stored


def _after_the_one_before(history: History, exchange: Exchange) -> list[str]:
    """A reply such as "Last May." means little alone, so each message is also embedded after the end of the last."""
    earlier = flatten(history.between(exchange.position - 1, exchange.position - 1))
    texts = [earlier[-1].text if earlier else "", *(message.text for message in exchange.messages)]
    return [f"{before[-_CONTEXT_CHARACTERS:]}\n{text}" for before, text in pairwise(texts)]

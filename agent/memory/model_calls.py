"""What the kinds that have a model read the conversation share."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import HumanMessage

from agent.core.errors import AgentError, UsageError
from agent.memory.history import Exchange, History, flatten
from agent.messages.transcript import role_of
from agent.models.call import ModelCall
from agent.text.thinking import strip_thinking

_KANA = re.compile("[\u3041-\u30fa]")


def batches(history: History, exchanges: Iterable[Exchange], tokens: int) -> Iterator[list[Exchange]]:
    """As many exchanges at a time as one call should read."""
    tokens = min(tokens, history.abilities.context_window // 3)
    batch: list[Exchange] = []
    for whole in exchanges:
        exchange = history.squeezed(history.without_steps(whole), history.abilities.context_window // 3)
        if batch and exchange and sum(earlier.tokens for earlier in batch) + exchange.tokens > tokens:
            yield batch
            batch = []
        batch.append(exchange or Exchange(whole.position, [], 0))
    if batch:
        yield batch


def is_japanese(batch: list[Exchange]) -> bool:
    """Asked in English to keep the language, models still drift. So Japanese has prompts of its own."""
    said = "".join(message.text for message in flatten(batch) if message.type == "human")
    return len(_KANA.findall(said)) * 20 > len(said)


def ask(history: History, purpose: str, batch: list[Exchange], grammar: str | None, longest: int, **values: Any) -> str:
    template = f"memory_{purpose}{'_ja' if is_japanese(batch) else ''}"
    turns = [{"role": role_of(message), "content": message.text} for message in flatten(batch)]
    prompt = history.prompts.render(template, turns=turns, **values)
    reply = history.caller().send(ModelCall([HumanMessage(prompt)], purpose, grammar=grammar, longest_reply=longest))
    text = strip_thinking(reply.text).strip()
    if purpose == "summary" and reply.response_metadata["finish_reason"] == "length":
        if not history.abilities.grammar:
            raise AgentError("The length limit cut it short. Raise --max-tokens.")
        # A small model rambles on whatever its limit. Half a sentence may hold half a figure.
        text = text[: max((end.end() for end in re.finditer(r"[.!?]\s|[。\n]", text)), default=0)].strip()
    if not text:
        raise AgentError("The model wrote nothing that can be kept.")
    return text


@contextmanager
def updating(history: History, what: str) -> Iterator[None]:
    """A model that fails here costs a warning, and not the run."""
    try:
        yield
    except UsageError:
        raise
    except AgentError as error:
        history.monitor.warn_once(f"Memory couldn't update its {what}, and will try again next turn. {error}")

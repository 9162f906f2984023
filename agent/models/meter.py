"""Counting a run's model calls, tokens and cost."""

import threading
from contextlib import suppress
from dataclasses import replace

from agent.events import Usage
from agent.models.backend import Backend


def price(backend: Backend, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
    """In dollars, or None when the model has no known price."""
    if backend.in_process:
        return 0.0
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=min(cached_tokens, input_tokens),
    )
    with suppress(LookupError):
        return float(genai_prices.calc_price(usage, backend.name, provider_api_url=backend.url).total_price)
    with suppress(LookupError):  # an OpenAI model behind a proxy
        return float(genai_prices.calc_price(usage, backend.name, provider_id="openai").total_price)
    return None


class Meter:
    def __init__(self, usage: Usage | None = None) -> None:
        self.usage = usage or Usage()
        self._lock = threading.Lock()

    def add(self, input_tokens: int, output_tokens: int, cost: float | None) -> None:
        with self._lock:
            old = self.usage
            known = cost is not None and (old.cost_usd is not None or not old.model_calls)
            self.usage = replace(
                old,
                model_calls=old.model_calls + 1,
                input_tokens=old.input_tokens + input_tokens,
                output_tokens=old.output_tokens + output_tokens,
                cost_usd=round((old.cost_usd or 0.0) + (cost or 0.0), 10) if known else None,
            )

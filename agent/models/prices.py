"""What a call costs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langchain_core.messages.ai import UsageMetadata

from agent.config.settings import Settings
from agent.models.endpoint import Endpoint

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")


@dataclass(frozen=True)
class Rates:
    """Dollars a token, where the price list isn't the source."""

    input: float = 0.0
    output: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0


FREE = Rates()


def stated_rates(settings: Settings, *names: str) -> Rates | None:
    """From `[prices]`, under the first of the names that is there."""
    for name in names:
        if name in settings.prices:
            read, written = (dollars / 1e6 for dollars in settings.prices[name])
            return Rates(read, written, cache_read=read, cache_write=read)
    return None


def price(name: str, endpoint: Endpoint | None, rates: Rates | None, usage: UsageMetadata) -> float | None:
    """In dollars, or None when the model has no known price."""
    details: Any = usage.get("input_token_details", {})
    sent, written = usage["input_tokens"], usage["output_tokens"]
    read = min(details.get("cache_read") or 0, sent)
    cached = min(sum(details.get(kind) or 0 for kind in _CACHE_WRITES), sent - read)
    if rates:
        fresh = sent - read - cached
        return fresh * rates.input + read * rates.cache_read + cached * rates.cache_write + written * rates.output
    counts = {"input_tokens": sent, "output_tokens": written, "cache_read_tokens": read, "cache_write_tokens": cached}
    known = listed(name, endpoint, **counts)
    return float(known.total_price) if known else None


def listed(name: str, endpoint: Endpoint | None, **counts: int) -> "PriceCalculation | None":
    import genai_prices

    places: list[dict[str, Any]] = [{}]  # a program's own model may be anyone's
    if endpoint:  # a proxy most often stands before OpenAI
        places = [{"provider_api_url": endpoint.url}, {"provider_id": endpoint.prices or "openai"}]
    for place in places:
        with suppress(LookupError):
            return genai_prices.calc_price(genai_prices.Usage(**counts), name, **place)
    return None

"""A key and its address travel together, and a conversation isn't sent to an address that only `.env` names."""

from collections.abc import Iterator, Mapping
from typing import Any

from agent.config.providers import Provider
from agent.config.remembered import EARLIER, FROM_SESSION
from agent.config.secrets import digest_of
from agent.config.settings import Settings, setting_of
from agent.config.sources import Values
from agent.core.errors import UsageError

_SERPAPI = Provider(url="https://serpapi.com", url_variable="SERPAPI_BASE_URL", keys=("SERPAPI_API_KEY",))


def keep_keys_from_old_addresses(
    values: Values,
    origins: dict[str, str],
    layers: Mapping[str, Values],
    before: Mapping[str, Any],
    providers: Mapping[str, Provider],
) -> Iterator[str]:
    """An earlier run's address stays only while its key does. Yields warnings."""
    for provider, url_variable, key_variable in _pairs(providers):
        url, key = setting_of(url_variable), setting_of(key_variable)
        if origins.get(url) not in (EARLIER, FROM_SESSION) or key not in values:
            continue
        if digest_of(values[key]) == before.get("key_digests", {}).get(key):
            continue
        old = values[url] or provider.url
        sources = [origin for origin, layer in layers.items() if url in layer and origin not in (EARLIER, FROM_SESSION)]
        if sources:
            values[url], origins[url] = layers[sources[-1]][url], sources[-1]
        elif old != provider.url:
            del values[key], origins[key]
            yield (
                f"This conversation used {old} without today's {key_variable} key, so that isn't sent there. "
                f"If it should be, set {url_variable} too."
            )


def keep_keys_from_dotenv_addresses(
    values: Values, origins: dict[str, str], dotenv: Values, providers: Mapping[str, Provider]
) -> Iterator[str]:
    """Yields warnings."""
    for _, url_variable, key_variable in _pairs(providers):
        url, key = setting_of(url_variable), setting_of(key_variable)
        if origins.get(url) != ".env" or origins.get(key, ".env") == ".env":
            continue
        if key in dotenv:
            values[key], origins[key] = dotenv[key], ".env"
        else:
            del values[key]
            yield (
                f"{url_variable} comes from .env, so the {key_variable} from the {origins.pop(key)} "
                "isn't sent to it. Set both in one place."
            )


def check_may_be_sent(session: str, earlier: Mapping[str, Any] | None, settings: Settings) -> None:
    """`earlier` are the settings of the session's last run. An imported turn has none."""
    values = earlier["values"] if earlier else {}
    used = settings.url_variables(values.get(name) for name in ("model", "fallback", "embeddings"))
    for variable, url in settings.dotenv_addresses.items():
        if variable not in used or values.get(setting_of(variable)) != url:
            raise UsageError(
                f"This folder's .env would send the session {session!r} to {url}, where it hasn't been before. "
                f"If you trust that server, set {variable} in the environment."
            )


def _pairs(providers: Mapping[str, Provider]) -> Iterator[tuple[Provider, str, str]]:
    for provider in (*providers.values(), _SERPAPI):
        for key_variable in provider.keys:
            if provider.url_variable:
                yield provider, provider.url_variable, key_variable

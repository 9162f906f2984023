"""A key and its address travel together, and a conversation isn't sent to an address that only `.env` names."""

from collections.abc import Iterator, Mapping
from typing import Any

from agent.config.draft import Draft
from agent.config.fields import setting_of
from agent.config.providers import SERPAPI_URL, Provider
from agent.config.secrets import digest_of
from agent.config.settings import EARLIER, FROM_SESSION, Settings
from agent.core.errors import UsageError

_SERPAPI = Provider(url=SERPAPI_URL, url_variable="SERPAPI_BASE_URL", keys=("SERPAPI_API_KEY",))


def withhold_keys_from_old_addresses(draft: Draft, before: Mapping[str, Any]) -> None:
    """An earlier run's address stays only while its key does."""
    values, origins, layers = draft.values, draft.origins, draft.layers
    for provider, url_variable, key_variable in _pairs(draft.providers):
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
            draft.remove(key)
            draft.warnings.append(
                f"This conversation used {old} without today's {key_variable} key, so that isn't sent there. "
                f"If it should be, set {url_variable} too."
            )


def withhold_keys_from_dotenv_addresses(draft: Draft, before: Mapping[str, Any]) -> None:
    """An address that an earlier run took from `.env` is trusted no more now than it was then."""
    values, origins, dotenv = draft.values, draft.origins, draft.layers[".env"]
    for url in before.get("dotenv_urls", []):
        if origins.get(url) in (EARLIER, FROM_SESSION):
            origins[url] = ".env"
    for _, url_variable, key_variable in _pairs(draft.providers):
        url, key = setting_of(url_variable), setting_of(key_variable)
        if origins.get(url) != ".env" or origins.get(key, ".env") == ".env":
            continue
        if key in dotenv:
            values[key], origins[key] = dotenv[key], ".env"
        else:
            draft.warnings.append(
                f"{url_variable} comes from .env, so the {key_variable} from the {origins[key]} "
                "isn't sent to it. Set both in one place."
            )
            draft.remove(key)
            draft.withheld_keys.add(key)


def check_may_be_sent(session: str, earlier: Mapping[str, Any] | None, settings: Settings) -> None:
    """`earlier` are the settings of the session's last run. An imported turn has none."""
    values = earlier["values"] if earlier else {}
    used = settings.url_variables(values)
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

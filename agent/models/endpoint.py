"""Where a provider's server is, and its key. Always explicit, so that no library takes either from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from pydantic import SecretStr

from agent.config.checks import checked_url
from agent.config.settings import Settings, checked_key
from agent.core.errors import UsageError, missing_extra


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: SecretStr | None
    key_variable: str | None
    prices: str | None  # the provider's name in genai-prices

    @property
    def base(self) -> str:
        """Without its query, which `http_client` adds to each request."""
        return self.url.partition("?")[0].rstrip("/")

    @property
    def secret(self) -> str:
        """Client libraries insist on a key, even for a server that takes none."""
        return self.key.get_secret_value() if self.key else "none"


def endpoint_of(settings: Settings, name: str = "", url: str | None = None, needs_key: bool = True) -> Endpoint:
    name = name or settings.provider
    provider = settings.provider_rows[name]
    url = url or settings.variable(provider.url_variable or "") or provider.url
    variable, key = _key_of(settings, provider.keys)
    if needs_key and provider.needs_key and not key:
        raise _not_set(settings, name, variable, [variable] if url else [variable, provider.url_variable])
    if not url:
        raise _not_set(settings, name, variable, [provider.url_variable])
    if provider.extra and provider.package and not find_spec(provider.package):
        raise missing_extra(provider.extra, f"{name}:{settings.model_name}")
    try:
        return Endpoint(checked_url(url), key, variable, provider.prices)
    except ValueError as error:
        raise UsageError(f"{provider.url_variable}: {error}.") from None


def _not_set(settings: Settings, name: str, key_variable: str | None, missing: list[str | None]) -> UsageError:
    withheld = "".join(f" {warning}" for warning in settings.warnings if f" {key_variable} " in warning)
    return UsageError(f"{name}: needs {' and '.join(map(str, missing))}, in the environment or in .env.{withheld}")


def _key_of(settings: Settings, variables: Sequence[str]) -> tuple[str | None, SecretStr | None]:
    """The first of the variables that is set, and its key."""
    variable = next(filter(settings.variable, variables), next(iter(variables), None))
    try:
        return variable, checked_key(SecretStr(settings.variable(variable or "") or ""))
    except ValueError as error:
        raise UsageError(f"{variable}: {error}.") from None

"""Azure OpenAI. LangChain's class for it isn't used: it would also take OPENAI_API_KEY and OPENAI_API_BASE."""

from dataclasses import replace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.backend import Backend
from agent.models.endpoint import Endpoint, endpoint_of
from agent.models.providers.compatible import compatible_backend

_VERSIONLESS = "/openai/v1"


def load(settings: Settings, monitor: Monitor) -> Backend:
    endpoint = _endpoint(settings)
    is_token = endpoint.key_variable == "AZURE_OPENAI_AD_TOKEN"
    headers = {} if is_token else {"api-key": endpoint.secret}
    has_responses = _VERSIONLESS in endpoint.url
    backend = compatible_backend(settings, endpoint, default_headers=headers, has_responses=has_responses)
    backend.how_to_get_it = "After azure: comes the name of your deployment, which may not be the model's."
    return backend


def describe(settings: Settings) -> str:
    return f"{settings.model_name} at {_endpoint(settings).url}"


def _endpoint(settings: Settings) -> Endpoint:
    """The portal offers several URLs to copy: the resource's, its v1 API's, and a deployment's with a version."""
    endpoint = endpoint_of(settings)
    url = urlsplit(endpoint.url)
    root = url.path.partition("/openai")[0].rstrip("/")
    version = dict(parse_qsl(url.query)).get("api-version")
    version = settings.variable("AZURE_OPENAI_API_VERSION") or settings.variable("OPENAI_API_VERSION") or version
    if version in (None, "v1", "preview") or _VERSIONLESS in url.path:
        return replace(endpoint, url=url._replace(path=root + _VERSIONLESS, query="").geturl())
    path = f"{root}/openai/deployments/{quote(settings.model_name, safe='')}"
    return replace(endpoint, url=url._replace(path=path, query=urlencode({"api-version": version})).geturl())

"""Text to unit vectors, from OpenAI, a compatible server or a local model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, cast

from agent.config.settings import Settings
from agent.core.errors import AgentError, require_extra
from agent.core.monitor import Monitor
from agent.text.strings import one_line

if TYPE_CHECKING:  # most runs never need numpy
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
HOSTED_EMBEDDINGS = "openai:text-embedding-3-small"
LOCAL_EMBEDDINGS = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LONGEST_TEXT = 4000


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], is_query: bool) -> Vectors: ...


def default_embeddings(settings: Settings) -> str:
    """Both are multilingual. A conversation with a local model stays on this machine."""
    uses_openai = settings.provider == "openai" and settings.openai_api_key and not settings.base_url
    return HOSTED_EMBEDDINGS if uses_openai else LOCAL_EMBEDDINGS


def load_embedder(name: str, settings: Settings, monitor: Monitor) -> Embedder:
    provider, _, model = name.partition(":")
    if provider == "openai":
        return HostedEmbedder(model, settings)
    require_extra("local", f"Embedding with {name}")
    from agent.models.local.opening import open_embedder

    return cast(Embedder, open_embedder(model, settings, monitor))


class HostedEmbedder:
    def __init__(self, model: str, settings: Settings) -> None:
        from openai import OpenAI

        from agent.models.providers.compatible import connection
        from agent.models.providers.openai import openai_endpoint

        self._model, self._client = model, OpenAI(**connection(openai_endpoint(settings), settings))

    def embed(self, texts: Sequence[str], is_query: bool) -> Vectors:
        import numpy as np
        from openai import OpenAIError

        clipped = [text[:_LONGEST_TEXT] or " " for text in texts]
        try:
            reply = self._client.embeddings.create(model=self._model, input=clipped, encoding_format="float")
        except OpenAIError as error:
            raise AgentError(f"{self._model} gave no embeddings: {one_line(str(error), 160)}") from error
        vectors = np.array([row.embedding for row in reply.data], dtype=np.float32)
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

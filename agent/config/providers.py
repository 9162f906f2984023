"""The providers, a row each: what comes before the colon in -m. `--help` reads them, so nothing heavy is imported."""

from dataclasses import dataclass, replace
from typing import Annotated

from agent.config.checks import checked_url
from agent.config.declaring import Valid


@dataclass(frozen=True)
class Provider:
    module: str = "compatible"  # in agent/models/providers
    url: str | None = None
    url_variable: str | None = None
    keys: tuple[str, ...] = ()  # variables; the first that is set counts
    needs_key: bool = True
    other_variables: tuple[str, ...] = ()
    extra: str | None = None  # in pyproject.toml
    package: str | None = None  # what that extra makes importable
    default_model: str | None = None  # the cheapest of its current generation; taken when its first key is set
    prices: str | None = None  # its name in genai-prices, if the URL may not tell
    is_free: bool = False
    usual_window: int | None = None  # for a model that nothing is known of
    name_hint: str = "NAME"

    @property
    def variables(self) -> list[str]:
        return [*self.keys, *filter(None, [self.url_variable]), *self.other_variables]


PROVIDERS = {
    "openai": Provider(
        module="openai",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        keys=("OPENAI_API_KEY",),
        default_model="gpt-6-luna",
        prices="openai",
    ),
    "anthropic": Provider(
        module="anthropic",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        extra="anthropic",
        package="langchain_anthropic",
        default_model="claude-haiku-5-5",
        prices="anthropic",
        usual_window=200_000,
    ),
    "gemini": Provider(
        module="gemini",
        url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        extra="gemini",
        package="langchain_google_genai",
        default_model="gemini-3.5-flash-lite",
        prices="google",
        usual_window=1_000_000,
    ),
    "azure": Provider(
        module="azure",
        url_variable="AZURE_OPENAI_ENDPOINT",
        keys=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        other_variables=("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION"),
        prices="azure",
        usual_window=128_000,
        name_hint="DEPLOYMENT",
    ),
    "ollama": Provider(
        module="ollama",
        url="http://127.0.0.1:11434",
        url_variable="OLLAMA_HOST",
        keys=("OLLAMA_API_KEY",),
        needs_key=False,
        extra="ollama",
        package="langchain_ollama",
    ),
    "groq": Provider(url="https://api.groq.com/openai/v1", keys=("GROQ_API_KEY",), prices="groq"),
    "openrouter": Provider(url="https://openrouter.ai/api/v1", keys=("OPENROUTER_API_KEY",), prices="openrouter"),
    "deepseek": Provider("deepseek", "https://api.deepseek.com", keys=("DEEPSEEK_API_KEY",), prices="deepseek"),
    "hf": Provider("hf", needs_key=False, extra="local", is_free=True, name_hint="REPO_OR_FOLDER"),
}
EMBEDDING_PROVIDERS = {name: PROVIDERS[name] for name in ("openai", "hf")}
LOCAL_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"
SERPAPI_URL = "https://serpapi.com"


@dataclass(frozen=True)
class OwnProvider:
    """A user's `[providers.NAME]` table."""

    base_url: Annotated[str, Valid(checked_url)]
    api_key_env: Annotated[str | None, Valid(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] = None

    def row(self, name: str) -> Provider:
        """Under the name of one of ours, it changes where that one is found."""
        ours = PROVIDERS.get(name, Provider(needs_key=False))
        if self.api_key_env:
            ours = replace(ours, keys=(self.api_key_env,), needs_key=True, default_model=None)
        return replace(ours, url=self.base_url, url_variable=None)

"""The providers, a row each: what comes before the colon in -m. `--help` reads them, so nothing heavy is imported."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    module: str = "compatible"  # in agent/models/providers
    url: str | None = None
    url_variable: str | None = None
    keys: tuple[str, ...] = ()  # variables; the first that is set counts
    needs_key: bool = True
    other_variables: tuple[str, ...] = ()
    extra: str | None = None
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
    ),
    "groq": Provider(url="https://api.groq.com/openai/v1", keys=("GROQ_API_KEY",), prices="groq"),
    "openrouter": Provider(url="https://openrouter.ai/api/v1", keys=("OPENROUTER_API_KEY",), prices="openrouter"),
    "deepseek": Provider("deepseek", "https://api.deepseek.com", keys=("DEEPSEEK_API_KEY",), prices="deepseek"),
    "hf": Provider("hf", needs_key=False, extra="local", is_free=True, name_hint="REPO_OR_FOLDER"),
}
EMBEDDING_PROVIDERS = {name: PROVIDERS[name] for name in ("openai", "hf")}
LOCAL_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"

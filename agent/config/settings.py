"""Every setting, as one typed object. `loading.py` fills it in."""

import codecs
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeFloat, SecretStr

from agent.config.choices import MemoryKind
from agent.config.paths import default_home
from agent.config.providers import LOCAL_MODEL, PROVIDERS, Provider
from agent.config.secrets import digest_of, keep_secret, redact
from agent.core.errors import UsageError

OWN_MODEL = "a program's own"  # as the origin of `model`, which is then only a label
OWNER, NOBODY = "@owner", "@nobody"  # as `user`
FROM_ASSISTANT = "assistant"  # as an origin
# Settings whose variable isn't AGENT_ and their name.
SPECIAL_VARIABLES = {
    "OPENAI_API_KEY": "openai_api_key",
    "OPENAI_BASE_URL": "base_url",
    "SERPAPI_API_KEY": "serpapi_api_key",
    "SERPAPI_BASE_URL": "serpapi_base_url",
    "SEARXNG_BASE_URL": "searxng_base_url",
}
# Secrets, and choices that must be made afresh each time.
_NOT_STORED = {
    "openai_api_key",
    "serpapi_api_key",
    "secrets",
    "yes",
    "allow",
    "show_prompt",
    "debug",
    "providers",
    "aliases",
    "prices",
}
_BOOKKEEPING = {"home", "origins", "warnings", "provider_keys", "provider_addresses"}


def setting_of(variable: str) -> str:
    return SPECIAL_VARIABLES.get(variable, variable.lower())


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def checked_url(value: str) -> str:
    parts = urlsplit(value := value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole URL, such as http://localhost:11434/v1")
    if parts.password:
        raise ValueError("URLs are stored with each run, so give the password as the API key instead")
    return value.rstrip("/")


def checked_key(value: SecretStr | None) -> SecretStr | None:
    key = value.get_secret_value().strip() if value else ""
    if not (key.isascii() and key.isprintable()):
        raise ValueError("the key holds a full-width or invisible character; copy it again")
    return SecretStr(key) if key else None


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}. Try shift_jis or utf-16") from None
    return codecs.lookup(name).name


_one_or_many = BeforeValidator(as_list)
_any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Url = Annotated[str, AfterValidator(checked_url)]
Key = Annotated[SecretStr | None, AfterValidator(checked_key)]


class OwnProvider(BaseModel):
    """A `[providers.NAME]` table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    base_url: Url
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")

    def row(self, name: str) -> Provider:
        """Under the name of one of ours, it changes where that one is found."""
        ours = PROVIDERS.get(name, Provider(needs_key=False))
        if self.api_key_env:
            ours = replace(ours, keys=(self.api_key_env,), needs_key=True, default_model=None)
        return replace(ours, url=self.base_url, url_variable=None)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    assistant: str | None = None  # its file, once loaded
    description: str | None = None
    model: str = LOCAL_MODEL
    fallback: str | None = None
    aliases: dict[str, str] = {}
    prices: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]] = {}  # dollars per million tokens, in and out
    providers: dict[str, OwnProvider] = {}
    base_url: Url | None = None
    openai_api_key: Key = None
    protocol: Annotated[Literal["auto", "react", "native"], _any_case] = "auto"
    system: str | None = None
    prompts: Path | None = None
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, gt=0)
    reasoning_effort: Annotated[Literal["none", "low", "medium", "high"] | None, _any_case] = None
    context_window: int | None = Field(None, gt=0)
    answer_schema: dict[str, Any] | None = None
    request_timeout: float = Field(120, gt=0)
    device: Annotated[str, _any_case] = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    quantize: Annotated[Literal["auto", "none", "int4"], _any_case] = "auto"
    compile: bool = False
    guidance: Annotated[Literal["auto", "none"], _any_case] = "auto"

    tool: Annotated[list[str] | None, _one_or_many] = None
    add_tool: Annotated[list[str], _one_or_many] = []
    drop_tool: Annotated[list[str], _one_or_many] = []
    tools_dir: Annotated[list[Path], _one_or_many] = []
    no_tools: bool = False
    secrets: dict[str, SecretStr] = {}
    serpapi_api_key: Key = None
    serpapi_base_url: Url = "https://serpapi.com"
    search_engine: Annotated[Literal["serpapi", "searxng", "ddgs"], _any_case] = "serpapi"
    searxng_base_url: Url | None = None
    fetch_host: Annotated[list[str], _one_or_many] = []
    search_language: str | None = None
    search_country: str | None = None
    wikipedia_language: str = Field("en", pattern=r"^[a-z][a-z-]{1,15}$")
    wikipedia_base_url: Url | None = None
    wikipedia_contact: str | None = None
    docs: Annotated[list[Path], _one_or_many] = []
    data: Annotated[list[Path], _one_or_many] = []
    encoding: Annotated[str, AfterValidator(_checked_encoding)] = "utf-8"
    skills: Annotated[list[Path], _one_or_many] = []
    mcp: Annotated[list[Path], _one_or_many] = []

    memory: Annotated[MemoryKind, _any_case] = "auto"
    user: str | None = Field(None, min_length=1, max_length=200)
    memory_tokens: int | None = Field(None, ge=0)
    window: int = Field(5, ge=0)
    embeddings: str | None = None

    max_steps: int = Field(15, ge=0)
    tool_timeout: float = Field(60, gt=0)
    timeout: float | None = Field(None, gt=0)
    max_cost: float | None = Field(None, ge=0)

    yes: bool = False
    allow: Annotated[list[str], _one_or_many] = []
    show_prompt: bool = False
    debug: bool = False

    home: Path = Field(default_factory=default_home)
    origins: dict[str, str] = {}
    warnings: list[str] = []
    # The values of the variables that the providers' rows name, under those names in lower case.
    provider_keys: dict[str, SecretStr] = {}
    provider_addresses: dict[str, str] = {}

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def provider_rows(self) -> dict[str, Provider]:
        return PROVIDERS | {name: own.row(name) for name, own in self.providers.items()}

    @property
    def assistant_name(self) -> str | None:
        return self.assistant and Path(self.assistant).stem

    @property
    def codec(self) -> str:
        """For `encoding`. What Windows calls Shift_JIS also has ① and ㈱."""
        return {"utf-8": "utf-8-sig", "shift_jis": "cp932"}.get(self.encoding, self.encoding)

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def dotenv_addresses(self) -> dict[str, str]:
        """Those of the models in use that only the working folder's `.env` names, by their variables."""
        variables = self.url_variables([self.model, self.fallback, self.embeddings])
        return {name: str(self.variable(name)) for name in variables if self.origins.get(setting_of(name)) == ".env"}

    def url_variables(self, models: Iterable[str | None]) -> list[str]:
        rows = (self.provider_rows.get(model.partition(":")[0]) for model in models if model)
        return [row.url_variable for row in rows if row and row.url_variable]

    def variable(self, name: str) -> str | None:
        """One that a provider's row names, from whichever source set it."""
        given = self.provider_addresses | self.provider_keys
        value = getattr(self, SPECIAL_VARIABLES[name]) if name in SPECIAL_VARIABLES else given.get(name.lower())
        return value.get_secret_value() if isinstance(value, SecretStr) else value

    def stored(self) -> dict[str, Any]:
        """What a later `resume` or `--continue` needs, with no secrets."""
        values = self.model_dump(mode="json", exclude=_NOT_STORED | _BOOKKEEPING)
        values["system"] = self.system and redact(self.system)
        values |= {name: value for name, value in self.provider_addresses.items() if "@" not in value}
        dotenv_urls = [name for name in values if name != "model" and self.origins.get(name) == ".env"]
        keys = {"openai_api_key": self.openai_api_key, "serpapi_api_key": self.serpapi_api_key, **self.provider_keys}
        return {
            "values": values,
            "key_digests": {name: digest_of(key) for name, key in keys.items() if key},
            "dotenv_urls": dotenv_urls,
            "from_assistant": [name for name in values if self.origins.get(name) == FROM_ASSISTANT],
            "own_model": self.origins.get("model") == OWN_MODEL,
        }

    def model_post_init(self, context: Any) -> None:
        for secret in (self.openai_api_key, self.serpapi_api_key, *self.secrets.values(), *self.provider_keys.values()):
            keep_secret(secret.get_secret_value() if secret else None)
        for variable in self.secrets:
            keep_secret(os.environ.get(variable))


SETTING_NAMES = [name for name in Settings.model_fields if name not in _BOOKKEEPING]


def named_user(name: object) -> str:
    """As a program or a request names one. That may be whatever a stranger typed, so it never means the owner."""
    text = str(name).encode(errors="backslashreplace").decode()
    if not 0 < len(text) <= 200:
        raise UsageError("A user's name is 1 to 200 characters.")
    return f"\\{text}" if text.lstrip("\\") in (OWNER, NOBODY) else text


def is_file_name(tool: str) -> bool:
    return tool.lower().endswith(".py") or "/" in tool or os.sep in tool

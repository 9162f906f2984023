"""One typed object, from flags, the environment, `.env` and `config.toml`, in that order."""

import difflib
import io
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from dotenv.parser import parse_stream
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from agent.config.choices import EMBEDDING_PROVIDERS, PROVIDERS, MemoryKind
from agent.config.paths import default_home, read_text
from agent.config.secrets import keep_secret, redact
from agent.core.errors import UsageError
from agent.messages.schemas import read_schema

HOSTED_MODEL = "openai:gpt-6-luna"
LOCAL_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


_one_or_many = BeforeValidator(_as_list)
_any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)

# The working folder isn't trusted, so its .env may set these and nothing else.
DOTENV_NAMES = {
    "OPENAI_API_KEY": "openai_api_key",
    "OPENAI_BASE_URL": "base_url",
    "SERPAPI_API_KEY": "serpapi_api_key",
    "SERPAPI_BASE_URL": "serpapi_base_url",
    "AGENT_MODEL": "model",
}
_KEY_OF_URL = {"base_url": "openai_api_key", "serpapi_base_url": "serpapi_api_key"}
# Hidden even when another source has won, since a tool may still come upon them.
_SECRET_VARIABLES = ("OPENAI_API_KEY", "SERPAPI_API_KEY", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "AGENT_SERVE_TOKEN")
OWN_MODEL = "a program's own"  # as the origin of `model`, which is then only a label
_PATH_SETTINGS = ("tools_dir", "prompts", "docs", "mcp")
_ADDING = ("add_tool", "tools_dir", "docs", "mcp")
# Secrets, and choices that must be made afresh each time.
_NOT_STORED = {"openai_api_key", "serpapi_api_key", "secrets", "home", "yes", "show_prompt", "debug"}
_BACKSLASHES = "Between double quotes a backslash starts an escape, so put a Windows path in single quotes."
_BOOKKEEPING = {"origins", "warnings"}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = LOCAL_MODEL
    base_url: str | None = None
    openai_api_key: SecretStr | None = None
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
    quantize: Annotated[Literal["auto", "none"], _any_case] = "auto"
    guidance: Annotated[Literal["auto", "none"], _any_case] = "auto"

    tool: Annotated[list[str] | None, _one_or_many] = None
    add_tool: Annotated[list[str], _one_or_many] = []
    tools_dir: Annotated[list[Path], _one_or_many] = []
    no_tools: bool = False
    secrets: dict[str, SecretStr] = {}
    serpapi_api_key: SecretStr | None = None
    serpapi_base_url: str = "https://serpapi.com"
    search_language: str | None = None
    search_country: str | None = None
    wikipedia_language: str = Field("en", pattern=r"^[a-z][a-z-]{1,15}$")
    wikipedia_base_url: str | None = None
    wikipedia_contact: str | None = None
    docs: Annotated[list[Path], _one_or_many] = []
    mcp: Annotated[list[Path], _one_or_many] = []

    memory: Annotated[MemoryKind, _any_case] = "auto"
    memory_tokens: int | None = Field(None, ge=0)
    window: int = Field(5, ge=0)
    embeddings: str | None = None

    max_steps: int = Field(15, ge=0)
    tool_timeout: float = Field(60, gt=0)
    timeout: float | None = Field(None, gt=0)
    max_cost: float | None = Field(None, ge=0)

    yes: bool = False
    show_prompt: bool = False
    debug: bool = False

    home: Path = Field(default_factory=default_home)
    origins: dict[str, str] = {}
    warnings: list[str] = []

    @field_validator("model", "embeddings")
    @classmethod
    def _names_a_provider(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        known = PROVIDERS if info.field_name == "model" else EMBEDDING_PROVIDERS
        provider, _, name = value.strip().partition(":")
        if provider.lower() not in known or not name:
            raise ValueError(f"write {' or '.join(map(':'.join, known.items()))}, not {value!r}")
        return f"{provider.lower()}:{name}"

    @field_validator("base_url", "serpapi_base_url", "wikipedia_base_url")
    @classmethod
    def _is_a_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write a whole URL, such as http://localhost:11434/v1")
        if parts.password:
            raise ValueError("URLs are stored with each run, so give the password as the API key instead")
        return value.rstrip("/")

    @field_validator("openai_api_key", "serpapi_api_key")
    @classmethod
    def _fits_a_header(cls, value: SecretStr | None) -> SecretStr | None:
        key = value.get_secret_value().strip() if value else ""
        if not (key.isascii() and key.isprintable()):
            raise ValueError("the key holds a full-width or invisible character; copy it again")
        return SecretStr(key) if key else None

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def is_local(self) -> bool:
        """For users' tools. Our own code asks for a model's abilities."""
        return self.provider == "hf"

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]

    def stored(self) -> dict[str, Any]:
        """What a later `resume` or `--continue` needs, with no secrets."""
        values = self.model_dump(mode="json", exclude=_NOT_STORED | _BOOKKEEPING)
        values["system"] = self.system and redact(self.system)
        dotenv_urls = [url for url in _KEY_OF_URL if self.origins.get(url) == ".env"]
        return {"values": values, "dotenv_urls": dotenv_urls, "own_model": self.origins.get("model") == OWN_MODEL}

    def redact(self, text: str) -> str:
        """For users' tools."""
        return redact(text)

    def model_post_init(self, context: Any) -> None:
        for secret in (self.openai_api_key, self.serpapi_api_key, *self.secrets.values()):
            keep_secret(secret.get_secret_value() if secret else None)
        for variable in self.secrets:
            keep_secret(os.environ.get(variable))


SETTING_NAMES = [name for name in Settings.model_fields if name not in {"home", *_BOOKKEEPING}]


def environment_name(setting: str) -> str:
    special = {name: variable for variable, name in DOTENV_NAMES.items()}
    return special.get(setting, f"AGENT_{setting.upper()}")


def load_settings(flags: Mapping[str, Any] | None = None, stored: Mapping[str, Any] | None = None) -> Settings:
    """Merge the sources. `stored`, from an earlier run, ranks just below the flags."""
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    home = Path(given.pop("home")).expanduser().absolute() if "home" in given else default_home()
    warnings: list[str] = []
    for variable in _SECRET_VARIABLES:
        keep_secret(os.environ.get(variable))
    dotenv = _read_dotenv(Path(".env"), warnings)
    earlier = dict(stored["values"]) if stored else {}
    if stored and stored.get("own_model") and "model" not in given:
        label = earlier["model"].partition(":")[2]
        raise UsageError(f"The earlier run had a program's own model ({label}), which isn't here. Name one with -m.")
    if given.keys() & {"tool", "no_tools"}:
        earlier |= {"tool": None, "no_tools": False, **{name: [] for name in _ADDING}}
    if (schema := given.pop("schema", None)) is not None:
        given["answer_schema"] = read_schema(schema)
    for name in given.keys() - SETTING_NAMES:
        raise UsageError(_no_such_setting(name))
    layers = {
        "config.toml": _anchored(_read_config(home / "config.toml"), home),
        ".env": _anchored(dotenv, Path.cwd()),
        "environment": _anchored(_read_environment(), Path.cwd()),
        "earlier run": earlier,
        "flag": _anchored(given, Path.cwd()),
    }
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    for name in given.keys() & earlier.keys() & set(_ADDING):
        values[name] = list(dict.fromkeys([*earlier[name], *_as_list(values[name])]))
    origins = {name: origin for origin, layer in layers.items() for name in layer}
    for url in stored["dotenv_urls"] if stored else []:
        if origins[url] != "flag":
            origins[url] = ".env"
    _keep_keys_from_dotenv_urls(values, origins, dotenv, warnings)
    if "model" not in values and values.get("openai_api_key"):
        values["model"] = HOSTED_MODEL
    try:
        settings = Settings(**values, home=home, origins=origins, warnings=warnings)
    except ValidationError as error:
        raise UsageError(_explain(error, origins)) from None
    if settings.provider == "hf" and origins.get("base_url") == "flag" and not settings.embeddings:
        raise UsageError("--base-url needs the name of a model on that server: add -m openai:NAME.")
    return settings


def _keep_keys_from_dotenv_urls(
    values: dict[str, Any], origins: dict[str, str], dotenv: dict[str, Any], warnings: list[str]
) -> None:
    for url, key in _KEY_OF_URL.items():
        if origins.get(url) != ".env" or origins.get(key, ".env") == ".env":
            continue
        if key in dotenv:
            values[key], origins[key] = dotenv[key], ".env"
        else:
            del values[key]
            warnings.append(
                f"{environment_name(url)} comes from .env, so the {environment_name(key)} from the "
                f"{origins.pop(key)} isn't sent to it. Set both in one place."
            )


def _read_environment() -> dict[str, Any]:
    names = [name for name in SETTING_NAMES if name not in ("secrets", "answer_schema")]
    return {name: value for name in names if (value := os.environ.get(environment_name(name)))}


def _read_dotenv(path: Path, warnings: list[str]) -> dict[str, Any]:
    if not path.is_file():
        return {}
    values = {}
    # No interpolation: `${OPENAI_API_KEY}` inside a URL would carry a trusted key away.
    for line in parse_stream(io.StringIO(read_text(path))):
        variable = (line.key or "").upper()
        if line.error or (line.key and line.value is None):
            warnings.append(f".env line {line.original.line} isn't NAME=value, and was skipped.")
        elif variable in DOTENV_NAMES and line.value:
            values[DOTENV_NAMES[variable]] = line.value
        elif variable.startswith("AGENT_") and line.value:
            warnings.append(f".env may set only keys, URLs and the model, so {variable} was ignored.")
    return values


def _read_config(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        remedy = f" {_BACKSLASHES}" if "\\" in text else ""
        raise UsageError(f"{path} isn't valid TOML: {error}.{remedy}") from None
    values = {DOTENV_NAMES.get(k.upper(), k.lower().replace("-", "_")): v for k, v in table.items()}
    for name in values.keys() - SETTING_NAMES:
        raise UsageError(f"{path}: {_no_such_setting(name)}")
    for name in values.keys() & {*_PATH_SETTINGS, "tool", "add_tool", "model", "embeddings"}:
        paths = values[name] if isinstance(values[name], list) else [values[name]]
        if any(letter < " " for each in paths for letter in str(each)):  # "C:\temp" holds a tab
            raise UsageError(f"{path}: {name} holds a tab or another control character. {_BACKSLASHES}")
    return values


def _no_such_setting(name: str) -> str:
    close = difflib.get_close_matches(name, SETTING_NAMES, n=1)
    return f"There is no setting {name!r}." + (f" Is it {close[0]}?" if close else "")


def is_file_name(tool: str) -> bool:
    return tool.lower().endswith(".py") or "/" in tool or os.sep in tool


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make paths absolute, so that they mean the same when the run is continued from elsewhere."""

    def anchor(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(name, item) for item in value]
        if not isinstance(value, str | Path):
            return value
        if name in _PATH_SETTINGS or (name in ("tool", "add_tool") and is_file_name(str(value))):
            return str(folder / Path(value).expanduser())
        if name in ("model", "embeddings") and str(value).startswith("hf:"):
            place = folder / Path(str(value)[3:]).expanduser()
            return f"hf:{place}" if str(value)[3:] and place.is_dir() else value
        return value

    return {name: anchor(name, value) for name, value in values.items()}


def _explain(error: ValidationError, origins: Mapping[str, str]) -> str:
    first = error.errors()[0]
    name = str(first["loc"][0])
    origin = origins.get(name)
    if origin == "flag":
        where = f"--{name.replace('_', '-')}"
    else:
        where = f"{environment_name(name) if origin in ('environment', '.env') else name} ({origin})"
    return f"{where}: {first['msg'].removeprefix('Value error, ')}."

"""Merging flags, an assistant, the environment, `.env` and `config.toml`, in that order."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agent.config.addresses import keep_keys_from_dotenv_addresses, keep_keys_from_old_addresses
from agent.config.assistants import find_assistant
from agent.config.paths import default_home
from agent.config.providers import EMBEDDING_PROVIDERS, PROVIDERS, Provider
from agent.config.remembered import APPROVALS, EARLIER, FROM_SESSION, remembered_values
from agent.config.schemas import read_schema
from agent.config.secrets import keep_secret
from agent.config.settings import (
    FROM_ASSISTANT,
    OWNER,
    SETTING_NAMES,
    SPECIAL_VARIABLES,
    OwnProvider,
    Settings,
    as_list,
    checked_url,
    setting_of,
)
from agent.config.sources import (
    Values,
    anchored,
    check_names,
    read_dotenv,
    read_environment,
    read_toml,
    service_variables,
)
from agent.core.errors import UsageError

BY_ITS_KEY = "chosen because "  # how the origin of a model that nobody named begins
_OTHER_SECRETS = ("SERPAPI_API_KEY", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "AGENT_SERVE_TOKEN")
_ADDING = ("add_tool", "tools_dir", "docs", "data", "mcp", "skills")
_OWN_PROVIDERS = TypeAdapter(dict[str, OwnProvider])
Providers = Mapping[str, Provider]


def load_settings(
    flags: Mapping[str, Any] | None = None,
    stored: Mapping[str, Any] | None = None,
    remembered: Mapping[str, Any] | None = None,
) -> Settings:
    """Both are an earlier run's settings. All of `stored` ranks just below the flags, and a part of `remembered` last."""
    _hide_keys(PROVIDERS)
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    home = Path(given.pop("home")).expanduser().absolute() if "home" in given else default_home()
    if (schema := given.pop("schema", None)) is not None:
        given["answer_schema"] = read_schema(schema)
    config_file = home / "config.toml"
    config = anchored(read_toml(config_file), home) if config_file.exists() else {}
    given, earlier = anchored(given, Path.cwd()), _earlier(stored, given)
    file, assistant, is_named = _assistant(given, config, stored or remembered, home)
    own = _own_providers(*(source.get("providers", {}) for source in (config, assistant, given)))
    providers = PROVIDERS | {name: provider.row(name) for name, provider in own.items()}
    _hide_keys(providers)
    services = service_variables(PROVIDERS) | service_variables(providers)
    for source, place in ((given, ""), (config, f"{config_file}: "), (assistant, f"{file}: ")):
        check_names(source, services, place)
    if file and "assistant" in given:
        given["assistant"] = str(file)
    warnings: list[str] = []
    dotenv = read_dotenv(Path(".env"), services, warnings)
    assistant = _keys_among_secrets(assistant, providers) | assistant
    layers = {
        "config.toml": _keys_among_secrets(config, providers) | config,
        ".env": anchored(dotenv, Path.cwd()),
        "environment": anchored(read_environment(services), Path.cwd()),
        EARLIER: earlier,
        FROM_ASSISTANT: assistant,
        "flag": given,
    }
    if remembered:
        higher = {
            name: value
            for origin, layer in layers.items()
            if origin != FROM_ASSISTANT
            for name, value in layer.items()
            if not (origin == "flag" and name in _ADDING)
        }
        layers = {
            FROM_SESSION: remembered_values(remembered, higher | ({"assistant": str(file)} if file else {}), warnings),
            **layers,
        }
    if not is_named:
        layers = {FROM_ASSISTANT: layers.pop(FROM_ASSISTANT), **layers}
    values: Values = {name: value for layer in layers.values() for name, value in layer.items()}
    values["providers"] = own
    if file:
        values["assistant"] = str(file)
    for name in set(_ADDING) & given.keys():  # a flag adds to what an earlier run, or an assistant, brings
        brought = (
            as_list(source.get(name, [])) for source in (layers.get(FROM_SESSION, {}), earlier, assistant, given)
        )
        values[name] = list(dict.fromkeys(item for items in brought for item in items))
    for name in ("secrets", "aliases", "prices"):
        if all(isinstance(source.get(name), dict) for source in (config, assistant)):
            values[name] = config[name] | assistant[name] | given.get(name, {})
    origins = {name: origin for origin, layer in layers.items() for name in layer}
    if file and remembered:
        origins.setdefault("assistant", FROM_SESSION)
    before = stored or remembered or {}
    warnings += keep_keys_from_old_addresses(values, origins, layers, before, providers)
    for url in before.get("dotenv_urls", []):
        if origins.get(url) in (EARLIER, FROM_SESSION):
            origins[url] = ".env"
    if (
        values.get("user") == OWNER
        and str(values.get("memory")).lower() == "none"
        and origins["user"] not in ("flag", EARLIER)
    ):
        del values["user"], origins["user"]
    had_keys = {name for name in values if name != "openai_api_key"}  # without its key, OpenAI was never the default
    warnings += keep_keys_from_dotenv_addresses(values, origins, dotenv, providers)
    _choose_a_default(values, origins, providers, had_keys - values.keys())
    _name_models(values, origins, providers)
    _leave_out_unused_base_url(values, origins, warnings)
    keys = {setting_of(key) for provider in (*PROVIDERS.values(), *providers.values()) for key in provider.keys}
    of_providers = {name: values.pop(name) for name in values.keys() & set(services.values()) - set(SETTING_NAMES)}
    values["provider_keys"] = {name: value for name, value in of_providers.items() if name in keys}
    values["provider_addresses"] = {name: value for name, value in of_providers.items() if name not in keys}
    try:
        settings = Settings(**values, home=home, origins=origins, warnings=warnings)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{_place(str(first['loc'][0]), origins)}: {cause}.") from None
    _check_base_url_has_a_use(settings)
    return settings


def _hide_keys(providers: Providers) -> None:
    """Even those that another source outranks, since a tool may still come upon them."""
    for variable in (*_OTHER_SECRETS, *(key for provider in providers.values() for key in provider.keys)):
        keep_secret(os.environ.get(variable))


def _assistant(
    given: Values, config: Values, before: Mapping[str, Any] | None, home: Path
) -> tuple[Path | None, Values, bool]:
    """Its file and settings, and whether a flag names it. Any other ranks low, and approves nothing."""
    remembered = before["values"].get("assistant") if before else None
    named = given.get("assistant") or os.environ.get("AGENT_ASSISTANT") or config.get("assistant")
    if not (name := named or (remembered if remembered and Path(remembered).is_file() else None)):
        return None, {}, False
    file = find_assistant(str(name), home)
    values = anchored(read_toml(file), file.parent)
    if "assistant" in values:
        raise UsageError(
            f'{file}: one assistant can\'t be built on another. To ask one, write add_tool = ["assistant:NAME"].'
        )
    if given.keys() & {"tool", "no_tools"}:
        values = {name: value for name, value in values.items() if name not in ("tool", "no_tools", "add_tool")}
    if not named:
        values = {name: value for name, value in values.items() if name not in APPROVALS}
    return file, values, "assistant" in given


def _own_providers(*sources: Any) -> dict[str, OwnProvider]:
    try:
        own = {
            name.lower(): each for tables in sources for name, each in _OWN_PROVIDERS.validate_python(tables).items()
        }
    except ValidationError as error:
        first = error.errors()[0]
        place, cause = ".".join(map(str, ["providers", *first["loc"]])), first["msg"].removeprefix("Value error, ")
        raise UsageError(
            f"{place}: {cause}. A provider has a base_url, and may name a variable in api_key_env."
        ) from None
    for name, provider in own.items():
        if name in ("openai", "hf") or ":" in name:
            raise UsageError(f"[providers.{name}]: that name can't be used. Choose another.")
        if (key := provider.api_key_env) and key not in SPECIAL_VARIABLES and key.lower() in SETTING_NAMES:
            raise UsageError(f"[providers.{name}]: {key} is also the name of a setting. Use another variable.")
    return own


def _keys_among_secrets(config: Values, providers: Providers) -> Values:
    secrets = config["secrets"] if isinstance(config.get("secrets"), dict) else {}
    ours = (provider for name, provider in providers.items() if name != "openai")  # its key is a setting
    return {setting_of(key): secrets[key] for provider in ours for key in provider.keys if key in secrets}


def _earlier(stored: Mapping[str, Any] | None, given: Values) -> Values:
    if not stored:
        return {}
    earlier = dict(stored["values"])
    if stored.get("own_model") and "model" not in given:
        label = earlier["model"].partition(":")[2]
        raise UsageError(f"The earlier run had a program's own model ({label}), which isn't here. Name one with -m.")
    if "assistant" in given:  # another takes the last one's place
        earlier = {name: value for name, value in earlier.items() if name not in stored.get("from_assistant", [])}
    if given.keys() & {"tool", "no_tools"}:
        earlier |= {"tool": None, "no_tools": False, "drop_tool": [], **{name: [] for name in _ADDING}}
    return earlier


def _choose_a_default(values: Values, origins: dict[str, str], providers: Providers, withheld: set[str]) -> None:
    """A key that is withheld counts too: better to say so than to start a large download."""
    for name, provider in providers.items():
        key = setting_of(provider.keys[0]) if provider.default_model else ""
        if "model" not in values and (key in withheld or str(values.get(key, "")).strip()):
            values["model"] = f"{name}:{provider.default_model}"
            origins["model"] = f"{BY_ITS_KEY}{provider.keys[0]} is set"


def _name_models(values: Values, origins: dict[str, str], providers: Providers) -> None:
    table = values["aliases"] if isinstance(values.get("aliases"), dict) else {}
    aliases = {alias.casefold(): model for alias, model in table.items()}
    for setting, known in (("model", providers), ("fallback", providers), ("embeddings", EMBEDDING_PROVIDERS)):
        if not isinstance(written := values.get(setting), str):
            continue
        written = str(aliases.get(written.strip().casefold(), written)).strip()
        prefix, _, model = written.partition(":")
        if prefix.lower() not in known or not model:
            forms = [f"{name}:{provider.name_hint}" for name, provider in known.items()]
            raise UsageError(
                f"{_place(setting, origins)}: write one of {', '.join([*forms, *table])}, not {written!r}."
            )
        values[setting] = f"{prefix.lower()}:{model}"


def _leave_out_unused_base_url(values: Values, origins: Mapping[str, str], warnings: list[str]) -> None:
    models = [str(values.get(name) or "") for name in ("model", "fallback", "embeddings")]
    if (
        not values.get("base_url")
        or models[0].startswith("hf:")
        or not models[0]
        or any(m.startswith("openai:") for m in models)
    ):
        return
    if origins["base_url"] == "flag":
        warnings.append(f"--base-url is only for openai:, so {models[0]} ignores it. `agent models` shows its address.")
    try:
        checked_url(str(values["base_url"]))
    except ValueError:
        del values["base_url"]


def _check_base_url_has_a_use(settings: Settings) -> None:
    is_local = settings.provider == "hf"
    is_unnamed = settings.provider != "openai" and settings.origins.get("model", "").startswith(BY_ITS_KEY)
    is_needed = settings.embeddings or (settings.fallback or "").startswith("openai:")
    if (is_local or is_unnamed) and settings.origins.get("base_url") == "flag" and not is_needed:
        raise UsageError("--base-url needs the name of a model on that server: add -m openai:NAME.")


def _place(setting: str, origins: Mapping[str, str]) -> str:
    origin = origins.get(setting)
    if origin == "flag":
        return f"--{setting.replace('_', '-')}"
    if origin in ("environment", ".env"):
        special = {name: variable for variable, name in SPECIAL_VARIABLES.items()}
        return f"{special.get(setting, f'AGENT_{setting.upper()}')} ({origin})"
    return f"{setting} ({origin})"

"""Ranking the sources of settings, and merging them into a draft that is yet to be checked."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from agent.config.assistants import find_assistant
from agent.config.declaring import Is
from agent.config.fields import OWN_DEFAULTS, OWN_VARIABLES, SETTINGS, Fields, setting_of, settings_with
from agent.config.providers import PROVIDERS, OwnProvider, Provider
from agent.config.remembered import chooses_tools_anew, remembered_values
from agent.config.secrets import keep_secret
from agent.config.settings import EARLIER, FROM_ASSISTANT, FROM_SESSION, as_list
from agent.config.sources import Values, anchored, read_dotenv, read_environment, read_toml, service_variables
from agent.core.errors import UsageError

Stored = Mapping[str, Any] | None  # from `Settings.stored`
_OWN_PROVIDERS = TypeAdapter(dict[str, OwnProvider], config=ConfigDict(extra="forbid"))
# Secrets that aren't settings.
_TOKENS = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "AGENT_SERVE_TOKEN", "AGENT_WEB_TOKEN")


@dataclass
class Draft:
    layers: dict[str, Values]  # what each source says, by its origin, the weakest first
    providers: dict[str, Provider]
    warnings: list[str]
    values: Values
    origins: dict[str, str]
    withheld_keys: set[str] = field(default_factory=set)

    def remove(self, name: str) -> None:
        del self.values[name], self.origins[name]


def read_draft(flags: Values, home: Path, stored: Stored, remembered: Stored) -> Draft:
    _hide_keys(PROVIDERS)
    config_file = home / "config.toml"
    config = anchored(read_toml(config_file), home) if config_file.exists() else {}
    earlier = _earlier(stored, flags)
    file, assistant = _assistant(flags, config, stored or remembered, home)
    own = _own_providers(config, assistant, flags)
    providers = PROVIDERS | {name: provider.row(name) for name, provider in own.items()}
    _hide_keys(providers)
    services = service_variables(PROVIDERS) | service_variables(providers)
    for source, place in ((flags, ""), (config, f"{config_file}: "), (assistant, f"{file}: ")):
        _check_names(source, services, place)

    warnings: list[str] = []
    layers = {
        "config.toml": _keys_among_secrets(config, providers) | config,
        ".env": anchored(read_dotenv(Path(".env"), services, warnings), Path.cwd()),
        "environment": anchored(read_environment(services), Path.cwd()),
        EARLIER: earlier,
        FROM_ASSISTANT: _keys_among_secrets(assistant, providers) | assistant,
        "flag": flags,
    }
    found = {"assistant": str(file)} if file else {}
    if remembered:
        layers = {FROM_SESSION: remembered_values(remembered, _above_the_session(layers) | found, warnings), **layers}
    if "assistant" not in flags:  # only --as ranks an assistant high
        layers = {FROM_ASSISTANT: layers.pop(FROM_ASSISTANT), **layers}
    origins = {name: origin for origin, layer in layers.items() for name in layer}
    if file and remembered:
        origins.setdefault("assistant", FROM_SESSION)
    return Draft(layers, providers, warnings, OWN_DEFAULTS | _merged(layers) | found | {"providers": own}, origins)


def _check_names(values: Values, services: Mapping[str, str], where: str) -> None:
    for name in values.keys() - {*SETTINGS, *services.values()}:
        close = difflib.get_close_matches(name, SETTINGS, n=1)
        raise UsageError(f"{where}There is no setting {name!r}." + (f" Is it {close[0]}?" if close else ""))


def _above_the_session(layers: dict[str, Values]) -> Values:
    """A flag that only adds to a list doesn't take the place of the session's."""
    flags = {name: value for name, value in layers["flag"].items() if name not in settings_with(Is.ADDITIVE)}
    return layers["config.toml"] | layers[".env"] | layers["environment"] | layers[EARLIER] | flags


def _merged(layers: dict[str, Values]) -> Values:
    """The strongest source wins, except where lists and tables add up."""
    values = {name: value for layer in layers.values() for name, value in layer.items()}
    config, assistant, flags = layers["config.toml"], layers[FROM_ASSISTANT], layers["flag"]
    for name in flags.keys() & settings_with(Is.ADDITIVE):
        sources = layers.get(FROM_SESSION, {}), layers[EARLIER], assistant, flags
        values[name] = list(dict.fromkeys(item for source in sources for item in as_list(source.get(name, []))))
    for name in settings_with(Is.TABLE):
        if isinstance(config.get(name), dict) and isinstance(assistant.get(name), dict):
            values[name] = config[name] | assistant[name] | flags.get(name, {})
    return values


def _hide_keys(providers: Mapping[str, Provider]) -> None:
    """Even those that another source outranks, since a tool may still come upon them."""
    ours = [variable for variable, name in OWN_VARIABLES.items() if Is.SECRET in SETTINGS[name]]
    for variable in (*_TOKENS, *ours, *(key for provider in providers.values() for key in provider.keys)):
        keep_secret(os.environ.get(variable))


def _earlier(stored: Stored, flags: Values) -> Values:
    if not stored:
        return {}
    earlier = dict(stored["values"])
    if stored.get("own_model") and "model" not in flags:
        label = earlier["model"].partition(":")[2]
        raise UsageError(f"The earlier run had a program's own model ({label}), which isn't here. Name one with -m.")
    if "assistant" in flags:  # another takes the last one's place
        earlier = {name: value for name, value in earlier.items() if name not in stored.get("from_assistant", [])}
    if chooses_tools_anew(flags):
        earlier |= {name: getattr(Fields, name) for name in settings_with(Is.TOOL_CHOICE)}
    return earlier


def _assistant(flags: Values, config: Values, before: Stored, home: Path) -> tuple[Path | None, Values]:
    """Its file and its settings. One that only the earlier run names approves nothing."""
    remembered = before["values"].get("assistant") if before else None
    named = flags.get("assistant") or os.environ.get("AGENT_ASSISTANT") or config.get("assistant")
    if not (name := named or (remembered if remembered and Path(remembered).is_file() else None)):
        return None, {}
    file = find_assistant(str(name), home)
    values = anchored(read_toml(file), file.parent)
    if "assistant" in values:
        remedy = 'To ask one, write add_tool = ["assistant:NAME"].'
        raise UsageError(f"{file}: one assistant can't be built on another. {remedy}")
    if chooses_tools_anew(flags):
        values = {name: value for name, value in values.items() if name not in ("tool", "no_tools", "add_tool")}
    if not named:
        values = {name: value for name, value in values.items() if name not in settings_with(Is.APPROVAL)}
    return file, values


def _own_providers(*sources: Values) -> dict[str, OwnProvider]:
    try:
        tables = [_OWN_PROVIDERS.validate_python(source.get("providers", {})) for source in sources]
    except ValidationError as error:
        first = error.errors()[0]
        place, cause = ".".join(map(str, ["providers", *first["loc"]])), first["msg"].removeprefix("Value error, ")
        remedy = "A provider has a base_url, and may name a variable in api_key_env."
        raise UsageError(f"{place}: {cause}. {remedy}") from None
    own = {name.lower(): provider for table in tables for name, provider in table.items()}
    for name, provider in own.items():
        if name in ("openai", "hf") or ":" in name:
            raise UsageError(f"[providers.{name}]: that name can't be used. Choose another.")
        if (key := provider.api_key_env) and key not in OWN_VARIABLES and key.lower() in SETTINGS:
            raise UsageError(f"[providers.{name}]: {key} is also the name of a setting. Use another variable.")
    return own


def _keys_among_secrets(config: Values, providers: Mapping[str, Provider]) -> Values:
    secrets = config["secrets"] if isinstance(config.get("secrets"), dict) else {}
    ours = (provider for name, provider in providers.items() if name != "openai")  # its key is a setting
    return {setting_of(key): secrets[key] for provider in ours for key in provider.keys if key in secrets}

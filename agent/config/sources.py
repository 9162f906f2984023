"""Reading each source of settings: the environment, `.env` and TOML files."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from agent.config.assistants import PREFIX, is_assistant_file
from agent.config.declaring import Is
from agent.config.fields import OWN_VARIABLES, SETTINGS, setting_of, settings_with, variable_of
from agent.config.paths import read_text
from agent.config.providers import Provider
from agent.config.settings import is_file_name
from agent.config.syntax import BACKSLASHES, parse_toml
from agent.core.errors import UsageError

Values = dict[str, Any]
_VARIABLES = {variable_of(name): name for name, parts in SETTINGS.items() if dict not in parts}


def service_variables(providers: Mapping[str, Provider]) -> dict[str, str]:
    """The variables that don't begin with AGENT_, each with its name among the values. The later one wins."""
    named = [variable for provider in providers.values() for variable in provider.variables]
    return OWN_VARIABLES | {variable: setting_of(variable) for variable in named}


def read_environment(services: Mapping[str, str]) -> Values:
    variables = {**services, **_VARIABLES}
    return {name: value for variable, name in variables.items() if (value := os.environ.get(variable))}


def read_dotenv(path: Path, services: Mapping[str, str], warnings: list[str]) -> Values:
    """The working folder isn't trusted, so its file may set only keys, addresses and the model."""
    if not path.is_file():
        return {}
    refused = SETTINGS.keys() - settings_with(Is.IN_DOTENV)
    allowed = {variable.upper(): name for variable, name in {**services, **_VARIABLES}.items() if name not in refused}
    found = {}
    # No interpolation: `${OPENAI_API_KEY}` inside a URL would carry a trusted key away.
    for line in parse_stream(io.StringIO(read_text(path))):
        variable = (line.key or "").upper()
        if line.error or (line.key and line.value is None):
            warnings.append(f".env line {line.original.line} isn't NAME=value, and was skipped.")
        elif variable in allowed and line.value:
            found[variable] = line.value
        elif variable.startswith("AGENT_") and line.value:
            warnings.append(f".env may set only keys, URLs and the model, so {variable} was ignored.")
    return {name: found[variable] for variable, name in allowed.items() if variable in found}


def read_toml(path: Path) -> Values:
    table = parse_toml(read_text(path), str(path))
    values = {OWN_VARIABLES.get(name.upper(), name.lower().replace("-", "_")): value for name, value in table.items()}
    for name in values.keys() & settings_with(Path, Is.MODEL_NAME, Is.TOOL_NAME):
        paths = values[name] if isinstance(values[name], list) else [values[name]]
        if any(letter < " " for each in paths for letter in str(each)):  # "C:\temp" holds a tab
            raise UsageError(f"{path}: {name} holds a tab or another control character. {BACKSLASHES}")
    return values


def anchored(values: Values, folder: Path) -> Values:
    """Make paths absolute, so that they mean the same when the run is continued from elsewhere."""
    return {name: _anchored(name, value, folder) for name, value in values.items()}


def _anchored(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_anchored(name, item, folder) for item in value]
    if name == "aliases" and isinstance(value, dict):
        return {alias: _anchored("model", model, folder) for alias, model in value.items()}
    if not isinstance(value, str | Path):
        return value
    parts, text = SETTINGS.get(name, []), str(value)
    if Is.TOOL_NAME in parts and text.startswith(PREFIX):
        return PREFIX + str(_anchored("assistant", text.removeprefix(PREFIX), folder))
    if Is.MODEL_NAME in parts and text.startswith("hf:"):
        place = folder / Path(text[3:]).expanduser()
        return f"hf:{place}" if text[3:] and place.is_dir() else value
    return str(folder / Path(text).expanduser()) if _is_path(name, text) else value


def _is_path(name: str, text: str) -> bool:
    if name in settings_with(Is.TOOL_NAME):
        return is_file_name(text)
    return is_assistant_file(text) if name == "assistant" else name in settings_with(Path)

"""Reading each source of settings: the environment, `.env` and TOML files."""

import difflib
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from agent.config.assistants import PREFIX, is_assistant_file
from agent.config.paths import read_text
from agent.config.providers import Provider
from agent.config.settings import SETTING_NAMES, SPECIAL_VARIABLES, is_file_name, setting_of
from agent.config.syntax import BACKSLASHES, parse_toml
from agent.core.errors import UsageError

Values = dict[str, Any]
_PATH_SETTINGS = ("tools_dir", "prompts", "docs", "data", "mcp", "skills")
_MODEL_SETTINGS = ("model", "fallback", "embeddings")
_TABLES = ("secrets", "answer_schema", "providers", "aliases", "prices")  # no variable can hold one
_OLDER_VARIABLES = {"OPENAI_API_BASE": "base_url"}


def service_variables(providers: Mapping[str, Provider]) -> dict[str, str]:
    """The variables that hold keys and addresses, each with its name among the values. The later one wins."""
    named = [variable for provider in providers.values() for variable in provider.variables]
    return _OLDER_VARIABLES | SPECIAL_VARIABLES | {variable: setting_of(variable) for variable in named}


def read_environment(services: Mapping[str, str]) -> Values:
    ours = {f"AGENT_{name.upper()}": name for name in SETTING_NAMES if name not in (*_TABLES, *services.values())}
    return {name: value for variable, name in (ours | dict(services)).items() if (value := os.environ.get(variable))}


def read_dotenv(path: Path, services: Mapping[str, str], warnings: list[str]) -> Values:
    """The working folder isn't trusted, so its file may set only keys, addresses and the model."""
    if not path.is_file():
        return {}
    allowed = {variable.upper(): name for variable, name in services.items()} | {"AGENT_MODEL": "model"}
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
    as_variables = SPECIAL_VARIABLES | {"AGENT_MODEL": "model"}
    values = {as_variables.get(name.upper(), name.lower().replace("-", "_")): value for name, value in table.items()}
    for name in values.keys() & {*_PATH_SETTINGS, *_MODEL_SETTINGS, "tool", "add_tool"}:
        paths = values[name] if isinstance(values[name], list) else [values[name]]
        if any(letter < " " for each in paths for letter in str(each)):  # "C:\temp" holds a tab
            raise UsageError(f"{path}: {name} holds a tab or another control character. {BACKSLASHES}")
    return values


def check_names(values: Values, services: Mapping[str, str], where: str = "") -> None:
    for name in values.keys() - {*SETTING_NAMES, *services.values()}:
        close = difflib.get_close_matches(name, SETTING_NAMES, n=1)
        raise UsageError(f"{where}There is no setting {name!r}." + (f" Is it {close[0]}?" if close else ""))


def anchored(values: Values, folder: Path) -> Values:
    """Make paths absolute, so that they mean the same when the run is continued from elsewhere."""

    def anchor(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(name, item) for item in value]
        if name == "aliases" and isinstance(value, dict):
            return {alias: anchor("model", model) for alias, model in value.items()}
        if not isinstance(value, str | Path):
            return value
        if name in ("tool", "add_tool") and str(value).startswith(PREFIX):
            return PREFIX + anchor("assistant", str(value).removeprefix(PREFIX))
        if name == "assistant" and is_assistant_file(str(value)):
            return str(folder / Path(value).expanduser())
        if name in _PATH_SETTINGS or (name in ("tool", "add_tool") and is_file_name(str(value))):
            return str(folder / Path(value).expanduser())
        if name in _MODEL_SETTINGS and str(value).startswith("hf:"):
            place = folder / Path(str(value)[3:]).expanduser()
            return f"hf:{place}" if str(value)[3:] and place.is_dir() else value
        return value

    return {name: anchor(name, value) for name, value in values.items()}

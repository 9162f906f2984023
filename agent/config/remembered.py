"""The part of an earlier run's settings that its session brings back with -s, below every other source."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent.config.assistants import PREFIX
from agent.config.declaring import Is
from agent.config.fields import SETTINGS, Fields, settings_with
from agent.config.settings import FROM_SESSION, NOBODY, Settings
from agent.config.sources import Values

_TOOLS = settings_with(Is.TOOL_CHOICE)


def chooses_tools_anew(values: Values) -> bool:
    return "tool" in values or "no_tools" in values


def remembered_values(stored: Mapping[str, Any], higher: Values, warnings: list[str]) -> Values:
    """`higher` is what the other sources say."""
    earlier, remembered = stored["values"], {}
    for name in _remembered_names(stored, higher) & earlier.keys() - higher.keys():
        value = _still_there(earlier[name], warnings) if name in (*_TOOLS, "assistant", "prompts") else earlier[name]
        if (value != getattr(Fields, name, None) or name == "model") and value not in (None, NOBODY):
            remembered[name] = value
    return remembered


def _remembered_names(stored: Mapping[str, Any], higher: Values) -> set[str]:
    earlier = stored["values"]
    if higher.get("assistant", earlier.get("assistant")) != earlier.get("assistant"):
        return {"user"}
    names = set(settings_with(Is.REMEMBERED))
    if not chooses_tools_anew(higher):
        names.update(_TOOLS)
    if not stored.get("own_model") and higher.get("model", earlier["model"]) == earlier["model"]:
        addresses = earlier.keys() - SETTINGS.keys()
        names.update(settings_with(Is.MODEL_CHOICE), addresses)
    if Path(earlier.get("assistant") or "").is_file():  # it is read again, in case it was edited
        names -= set(stored.get("from_assistant", []))
    return names


def describe_remembered(settings: Settings) -> str:
    """Empty if there is nothing to tell."""
    remembered = {name for name, origin in settings.origins.items() if origin == FROM_SESSION}
    adding = [name for name in settings_with(Is.TOOL_NAME, Is.ADDITIVE) if name in remembered]
    tools = [Path(each).name for name in adding for each in getattr(settings, name)]
    parts = {
        f"the assistant {settings.assistant_name}": "assistant" in remembered,
        settings.model: "model" in remembered,
        "its system prompt": "system" in remembered,
        f"its tools ({', '.join(tools) or 'as they were'})": any(name in remembered for name in _TOOLS),
        f"the user {settings.user}": "user" in remembered,
    }
    return ", ".join(part for part, is_remembered in parts.items() if is_remembered)


def _still_there(value: Any, warnings: list[str]) -> Any:
    if isinstance(value, list):
        return [each for each in value if _still_there(each, warnings)]
    if isinstance(value, str) and (path := Path(value.removeprefix(PREFIX))).is_absolute() and not path.exists():
        warnings.append(f"This conversation used {path}, which is gone. Going on without it.")
        return None
    return value

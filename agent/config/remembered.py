"""The part of an earlier run's settings that its conversation keeps, below every other source."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from agent.config.assistants import PREFIX
from agent.config.settings import NOBODY, SETTING_NAMES, Settings
from agent.config.sources import Values

FROM_SESSION, EARLIER = "this conversation", "earlier run"  # as origins
APPROVALS = ("yes", "allow")
_TOOLS = ("tool", "add_tool", "drop_tool", "tools_dir", "no_tools", "docs", "data", "mcp", "skills")
_OTHERS = ("assistant", "system", "prompts", "user", "encoding", "search_engine", "fetch_host")
_OF_THE_MODEL = ("model", "base_url", "context_window")


def remembered_values(stored: Mapping[str, Any], higher: Values, warnings: list[str]) -> Values:
    """`higher` is what the other sources say."""
    earlier = stored["values"]
    names = {*_OTHERS}
    if not higher.keys() & {"tool", "no_tools"}:
        names |= {*_TOOLS}
    if not stored.get("own_model") and higher.get("model", earlier["model"]) == earlier["model"]:
        names |= {*_OF_THE_MODEL, *(earlier.keys() - SETTING_NAMES)}  # the latter are providers' addresses
    if higher.get("assistant", earlier.get("assistant")) != earlier.get("assistant"):
        names = {"user"}
    elif Path(earlier.get("assistant") or "").is_file():  # it is read again, in case it was edited
        names -= set(stored.get("from_assistant", []))
    defaults = Settings.model_construct()
    remembered = {}
    for name in names & earlier.keys() - higher.keys():
        value = _still_there(earlier[name], warnings) if name in (*_TOOLS, "assistant", "prompts") else earlier[name]
        if (value != getattr(defaults, name, None) or name == "model") and value not in (None, NOBODY):
            remembered[name] = value
    return remembered


def described(settings: Settings, remembered: Collection[str]) -> str:
    """Empty if there is nothing to tell."""
    tools = [
        Path(str(each)).name
        for name in _TOOLS
        if name in remembered and name not in ("no_tools", "drop_tool")
        for each in getattr(settings, name)
    ]
    parts = {
        f"the assistant {Path(settings.assistant or '').stem}": "assistant" in remembered,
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

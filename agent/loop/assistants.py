"""The settings of an assistant that another runner brings in, as a delegate or as a model of `serve`."""

from pathlib import Path

from agent.config.assistants import PREFIX
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.loading import load_settings
from agent.config.settings import FROM_ASSISTANT, Settings


def settings_under(host: Settings, file: Path) -> Settings:
    """It has the host's model, unless it names its own, and always the host's approvals and user."""
    own = load_settings({"assistant": str(file), "home": host.home})
    names = ["user", *settings_with(Is.PER_COMMAND)]
    names += [name for name in ("out", "out_limit_mb") if host.origins.get(name) == "flag"]
    if own.origins.get("model") != FROM_ASSISTANT:
        names += [*settings_with(Is.MODEL_CHOICE, Is.INHERITED), "provider_keys", "provider_addresses"]
    taken = {name: getattr(host, name) for name in names}
    origins = own.origins | {name: origin for name, origin in host.origins.items() if name in taken}
    for name in settings_with(Is.TOOL_NAME):  # a delegate in config.toml would otherwise be given to itself
        if (tools := getattr(own, name)) and own.origins.get(name) != FROM_ASSISTANT:
            taken[name] = [tool for tool in tools if not tool.startswith(PREFIX)]
    return own.model_copy(update=taken | {"origins": origins})

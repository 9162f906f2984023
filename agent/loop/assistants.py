"""The settings of an assistant that another runner brings in, as a delegate or as a model of `serve`."""

from pathlib import Path

from agent.config.assistants import PREFIX
from agent.config.loading import load_settings
from agent.config.settings import FROM_ASSISTANT, Settings

_OF_THE_MODEL = (
    "model", "fallback", "base_url", "openai_api_key", "provider_keys", "provider_addresses", "providers", "prices",
    "context_window", "device", "quantize", "compile",
)  # fmt: skip
_OF_THE_HOST = ("yes", "allow", "user", "show_prompt", "debug")


def settings_under(host: Settings, file: Path) -> Settings:
    """It has the host's model, unless it names its own, and always the host's approvals and user."""
    own = load_settings({"assistant": str(file), "home": host.home})
    has_a_model = own.origins.get("model") == FROM_ASSISTANT
    taken = {name: getattr(host, name) for name in (*_OF_THE_HOST, *_OF_THE_MODEL * (not has_a_model))}
    origins = own.origins | {name: origin for name, origin in host.origins.items() if name in taken}
    for name in ("tool", "add_tool"):  # a delegate in config.toml would otherwise be given to itself
        if (tools := getattr(own, name)) and own.origins.get(name) != FROM_ASSISTANT:
            taken[name] = [tool for tool in tools if not tool.startswith(PREFIX)]
    return own.model_copy(update=taken | {"origins": origins})

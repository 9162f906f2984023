"""DeepSeek: Chat Completions, with a switch of its own for thinking, and its reasoning sent back with every reply."""

from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.backend import Backend, Options
from agent.models.endpoint import endpoint_of
from agent.models.providers import compatible

describe = compatible.describe


def load(settings: Settings, monitor: Monitor) -> Backend:
    backend = compatible.compatible_backend(settings, endpoint_of(settings), demanded_fields={"reasoning_content"})
    backend.translate = _translate
    return backend


def _translate(options: Options) -> Options:
    if options.get("reasoning_effort") == "none":
        del options["reasoning_effort"]
        options["extra_body"] = {"thinking": {"type": "disabled"}}
    elif "reasoning_effort" in options:
        options["extra_body"] = {"thinking": {"type": "enabled"}}
    return options

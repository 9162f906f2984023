"""What a person should know about a set-up before its first run."""

import traceback
from collections.abc import Iterator

from agent.config.loading import BY_ITS_KEY
from agent.config.prompts import Prompts
from agent.config.remembered import describe_remembered
from agent.config.secrets import redact
from agent.config.settings import Settings
from agent.loop.delegation import delegates_among
from agent.messages.signature import loose_name
from agent.toolbox.catalog import Catalog
from agent.toolbox.toolset import Toolset


def notices_of(settings: Settings, prompts: Prompts, catalog: Catalog, tools: Toolset) -> Iterator[str]:
    yield from settings.warnings
    for variable, url in _dotenv_addresses(settings, tools).items():
        yield (
            f"Using {url}, which this folder's .env names. It gets your facts only if you give --user, or set "
            f"{variable} in the environment."
        )
    if (why := settings.origins.get("model", "")).startswith(BY_ITS_KEY):
        yield f"Using {settings.model}, {why}. -m names another."
    if set_up := describe_remembered(settings):
        yield f"This conversation keeps {set_up}."
    for warning in catalog.warnings:
        has_traceback = settings.debug and warning.__cause__
        yield redact("".join(traceback.format_exception(warning)) if has_traceback else str(warning))
    for name in settings.allow:
        if loose_name(name) not in map(loose_name, tools.by_name):
            yield f"--allow {name} names no tool in use."
    for file in prompts.unused_files():
        yield f"{file} overrides no prompt. Check its name."


def _dotenv_addresses(settings: Settings, tools: Toolset) -> dict[str, str]:
    addresses = settings.dotenv_addresses
    for delegate in delegates_among(tools):
        addresses |= _dotenv_addresses(delegate.settings, delegate.tools)
    return addresses

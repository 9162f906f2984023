"""`agent models`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.terminal import note, say, show_table
from agent.cli.options import json_option
from agent.core.errors import UsageError
from agent.text.strings import json_text

if TYPE_CHECKING:
    from agent.config.settings import Settings


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the providers, which are ready, Ollama's models and your aliases."""
    from agent.config.loading import load_settings

    settings = load_settings()
    rows = list(_rows(settings))
    if as_json:
        say("\n".join(map(json_text, rows)))
        return
    show_table(
        ["model", "ready", "about"], [[row["model"], "yes" if row["ready"] else "no", row["about"]] for row in rows]
    )
    note("\n".join([*settings.warnings, f"With no -m: {settings.model} ({settings.origins.get('model', 'default')})"]))


def _rows(settings: "Settings") -> Iterator[dict[str, Any]]:
    from agent.config.loading import load_settings
    from agent.models.provider import provider_of

    for name, provider in settings.provider_rows.items():
        model = f"{name}:{provider.default_model or provider.name_hint}"
        its = settings.model_copy(update={"model": model})
        try:
            about = provider_of(its).describe(its).removeprefix(its.model_name).strip(" :")
            installed: list[str] = getattr(provider_of(its), "installed", lambda settings: [])(its)
        except UsageError as missing:
            yield {"provider": name, "model": model, "ready": False, "about": str(missing).removeprefix(f"{name}: ")}
            continue
        for each in [f"{name}:{each}" for each in installed] or [model]:
            yield {"provider": name, "model": each, "ready": True, "about": about}
    for alias, model in settings.aliases.items():
        try:
            its = load_settings({"model": alias})
            is_ready = bool(provider_of(its).describe(its))
        except UsageError:
            is_ready = False
        yield {"provider": model.partition(":")[0], "model": alias, "ready": is_ready, "about": f"alias of {model}"}

"""`agent models`."""

import click

from agent.cli.display.terminal import note, say, show_table
from agent.cli.options import json_option
from agent.text.strings import json_text


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the providers, which are ready, Ollama's models and your aliases."""
    from agent.cli.diagnostics import model_rows
    from agent.config.loading import load_settings

    settings = load_settings()
    rows = list(model_rows(settings))
    if as_json:
        say("\n".join(map(json_text, rows)))
        return
    cells = [[row["model"], "yes" if row["ready"] else "no", row["about"]] for row in rows]
    show_table(["model", "ready", "about"], cells)
    note("\n".join([*settings.warnings, f"With no -m: {settings.model} ({settings.origins.get('model', 'default')})"]))

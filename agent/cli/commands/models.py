"""`agent models`."""

import click

from agent.cli.display.terminal import note, say, show_table
from agent.cli.options import json_option
from agent.text.strings import json_text


@click.group(invoke_without_command=True)
@json_option
def models(as_json: bool) -> None:
    """List the providers, which are ready, Ollama's models, aliases and the warm model."""
    if click.get_current_context().invoked_subcommand:
        return
    from agent.cli.diagnostics import model_rows, warm_rows
    from agent.config.loading import load_settings

    settings = load_settings()
    rows = [*model_rows(settings), *warm_rows(settings)]
    if as_json:
        say("\n".join(map(json_text, rows)))
        return
    cells = [[row["model"], "yes" if row["ready"] else "no", row["about"]] for row in rows]
    show_table(["model", "ready", "about"], cells)
    note("\n".join([*settings.warnings, f"With no -m: {settings.model} ({settings.origins.get('model', 'default')})"]))


@models.command()
def stop() -> None:
    """End the process that keeps a local model warm. A reply that it is writing fails."""
    from agent.config.paths import default_home, warm_sockets
    from agent.engine.link import ask_each

    note("Stopped." if ask_each(warm_sockets(default_home()), "stop") else "No model is being kept warm.")

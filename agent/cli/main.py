"""The `agent` command."""

import atexit
import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Sequence

import click

from agent.cli.commands import (
    ask,
    assistants,
    batch,
    chat,
    doctor,
    evaluate,
    index,
    mcp,
    memory,
    models,
    runs,
    serve,
    sessions,
    tools,
    web,
)
from agent.cli.display.streams import stderr, take_streams
from agent.cli.display.terminal import note
from agent.config.fields import OWN_DEFAULTS
from agent.core.errors import AgentError, LimitReached
from agent.events import EXIT_CODES

_THREADS_SECONDS, _EXIT_SECONDS = 0.5, 10
_EXAMPLES = """\b
Examples:
  agent ask "What is 738291 times 604817?"
  agent chat -s trip
  agent tools new weather
  agent ask -m ollama:llama3.2 "Hello"

\b
Shell completion (for zsh or fish, write zsh_source or fish_source):
  eval "$(_AGENT_COMPLETE=bash_source agent)"
"""


@click.group(
    "agent",
    commands=[
        ask.ask,
        ask.resume,
        chat.chat,
        web.web,
        assistants.assistants,
        models.models,
        tools.tools,
        sessions.sessions,
        memory.memory,
        index.index,
        runs.runs,
        batch.batch,
        batch.worker,
        evaluate.evaluate,
        serve.serve,
        mcp.mcp,
        doctor.doctor,
    ],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="mrkl-agent", prog_name="agent")
def cli() -> None:
    """Ask a model that reasons, calls tools and remembers."""


def run(arguments: Sequence[str]) -> int:
    """The command's exit code."""
    try:
        return int(cli.main(arguments, "agent", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show(stderr())
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return EXIT_CODES["interrupted"]
    except LimitReached as limit:  # outside a run, as when memory calls the model
        note(str(limit))
        return EXIT_CODES["limit"]
    except Exception as error:
        if "--debug" in arguments:
            note("".join(traceback.format_exception(error)))
        if isinstance(error, AgentError):
            note(f"Error: {error}")
            return error.exit_code
        note(f"Error: {type(error).__name__}: {error}. --debug shows where.")
        return EXIT_CODES["failed"]


def _put_off_collecting() -> None:
    """Imports make 450,000 long-lived objects, and collecting among them takes a third of the start."""

    def collect_as_usual(phase: str, details: object) -> None:
        gc.freeze()  # or each full collection walks them again
        gc.set_threshold(50_000)
        gc.callbacks.remove(collect_as_usual)

    gc.set_threshold(500_000)  # no higher, or a batch piles up garbage until it is reached
    gc.callbacks.append(collect_as_usual)


def main() -> None:
    _put_off_collecting()
    # A thread that holds the store's lock must get the GIL back quickly, or every other run waits too.
    sys.setswitchinterval(0.001)
    take_streams()
    OWN_DEFAULTS.update(keep_warm_minutes=5)
    code = run(sys.argv[1:])
    gc.freeze()
    _leave(code)


def _leave(code: int) -> None:
    """A hung tool, its leftover thread or an interrupted model would block, or crash, the interpreter's shutdown."""
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [code])
    last_resort.daemon = True
    last_resort.start()
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    awaited, deadline = [thread for thread in others if not thread.daemon], time.monotonic() + _THREADS_SECONDS
    for thread in awaited:
        thread.join(max(0.0, deadline - time.monotonic()))
    ours = [thread for thread in others if thread.name.startswith("agent ")]
    if any(thread.is_alive() for thread in (*awaited, *ours)):
        atexit._run_exitfuncs()
        os._exit(code)
    sys.exit(code)

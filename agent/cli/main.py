"""The `agent` command."""

import atexit
import gc
import os
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress

import click

from agent.cli.commands import ask, batch, chat, doctor, evaluate, memory, runs, serve, sessions, tools
from agent.cli.display.terminal import note, prepare_streams
from agent.core.errors import AgentError
from agent.events import EXIT_CODES

_EXAMPLES = """\b
Examples:
  agent ask "What is 738291 times 604817?"
  agent chat -s trip
  agent tools new weather
  agent ask -m openai:llama3.2 --base-url http://localhost:11434/v1 "Hello"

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
        tools.tools,
        sessions.sessions,
        memory.memory,
        runs.runs,
        batch.batch,
        batch.worker,
        evaluate.evaluate,
        serve.serve,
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
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return EXIT_CODES["interrupted"]
    except Exception as error:
        if "--debug" in arguments:
            traceback.print_exception(error)
        if isinstance(error, AgentError):
            note(f"Error: {error}")
            return error.exit_code
        note(f"Error: {type(error).__name__}: {error}. --debug shows where.")
        return EXIT_CODES["failed"]


def _put_off_collecting() -> None:
    """Imports make 450,000 long-lived objects, and collecting among them takes a third of the start."""

    def collect_as_usual(phase: str, details: object) -> None:
        gc.set_threshold(50_000)
        gc.callbacks.remove(collect_as_usual)

    gc.set_threshold(500_000)  # no higher, or a batch piles up garbage until it is reached
    gc.callbacks.append(collect_as_usual)


def main() -> None:
    _put_off_collecting()
    # A thread that holds the store's lock must get the GIL back quickly, or every other run waits too.
    sys.setswitchinterval(0.001)
    prepare_streams()
    code = run(sys.argv[1:])
    gc.freeze()
    if any(thread.name.startswith("agent ") for thread in threading.enumerate()):
        # A hung tool or an interrupted model would block, or crash, the interpreter's own shutdown.
        atexit._run_exitfuncs()
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)
    sys.exit(code)

"""The options of a run, and turning them into a runner.

Commands import LangChain only once they run, so that `--help` and completion are instant.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

import click

from agent.config.choices import MemoryKind
from agent.config.providers import PROVIDERS
from agent.core.errors import UsageError

if TYPE_CHECKING:
    from agent.config.settings import Settings
    from agent.loop.runner import Runner
    from agent.store import Store

F = TypeVar("F", bound=Callable[..., Any])
Flags = Mapping[str, Any]
MEMORY_KINDS = get_args(MemoryKind)
COMPARED = ("model", "prompts", "memory")
_FILE, _FOLDER = click.Path(dir_okay=False), click.Path(file_okay=False)


def _choice(*values: str) -> "click.Choice[str]":
    return click.Choice(values, case_sensitive=False)


def _option(names: str, metavar: str | None, text: str, **how: Any) -> Callable[[F], F]:
    return click.option(*names.split(), metavar=metavar, help=text, **how)


def _flag(names: str, text: str) -> Callable[[F], F]:
    return click.option(*names.split(), is_flag=True, help=text)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line each.")
attach_option = click.option(
    "-a", "--attach", metavar="FILE_OR_URL", multiple=True, help="A document or an image. Repeats."
)
_OUTPUT: list[Any] = [
    json_option,
    _flag("-q --quiet", "Show no steps or progress."),
    _flag("--show-prompt", "Show each request to the model."),
    _flag("--yes", "Run tools that ask for confirmation."),
    _option("--allow", "TOOL", "Run this tool without asking. Repeats.", multiple=True),
    _flag("--debug", "Show tracebacks."),
]
_EFFORTS = ("none", "low", "medium", "high")
_MODEL_NAMES = ", ".join(PROVIDERS)
_MODEL: Any = _option(
    "-m --model", "MODEL", f"PROVIDER:NAME ({_MODEL_NAMES}), or an alias. Default: by your key, else local."
)
_TIMEOUT: Any = _option("--timeout", "S", "Seconds for a run.", type=float)
user_option = click.option("--user", metavar="NAME", help="Whose facts are remembered. Default: @owner, who is you.")
_RUN: list[Any] = [
    _option("--as assistant", "NAME_OR_FILE", "Use an assistant's settings."),
    _MODEL,
    _option("--fallback", "MODEL", "Takes over a run when the retries or the credit are spent."),
    _option("--context-window", "N", "The model's context, in tokens. Default: as its provider says.", type=int),
    _option("--base-url", "URL", "For openai:, a compatible server such as http://localhost:8080/v1."),
    _option("--protocol", None, "How tools are called.", type=_choice("auto", "react", "native")),
    _option("-t --tool", "NAME_OR_FILE", "Use these tools in place of the default set. Repeats.", multiple=True),
    _option("--add-tool", "NAME_OR_FILE", "Add a tool to the set. Repeats.", multiple=True),
    _option("--tools-dir", "DIR", "Add every tool module in a folder.", multiple=True, type=_FOLDER),
    _flag("--no-tools", "Use no tools."),
    _option("--docs", "PATH", "Add tools that search, list and read these files.", multiple=True, type=click.Path()),
    _option("--data", "FILE", "Add a tool that runs SQL over this table. Repeats.", multiple=True, type=_FILE),
    _option("--encoding", "NAME", "Of text files, such as shift_jis. In batch and eval, of FILE alone."),
    _option("--search-engine", None, "Default: serpapi.", type=_choice("serpapi", "searxng", "ddgs")),
    _option("--fetch-host", "HOST", "Let fetch open this private host. Repeats.", multiple=True),
    _option("--skills", "DIR", "Add the Agent Skills in a folder. Repeats.", multiple=True, type=_FOLDER),
    _option("--mcp", "FILE", "Add the tools of the servers in an mcpServers file.", multiple=True, type=_FILE),
    _option("-s --session", "NAME", "Remember under this name, and bring back its set-up. Default: a new session."),
    _flag("-c --continue continued", "Continue your latest session, or -s NAME, with its tools and settings."),
    user_option,
    _option("--memory", "KIND", f"{', '.join(MEMORY_KINDS)} (the default).", type=_choice(*MEMORY_KINDS)),
    _option("--memory-tokens", "N", "Memory's budget. Default: a quarter of the context.", type=int),
    _option("--window", "K", "Exchanges that --memory window keeps. Default: 5.", type=int),
    _option("--embeddings", "MODEL", "Also recall by meaning, with openai:NAME or hf:REPO."),
    _option("--max-steps", "N", "Tool-calling turns. Default: 15.", type=int),
    _option("--tool-timeout", "S", "Seconds for a tool call. Default: 60.", type=float),
    _TIMEOUT,
    _option("--max-cost", "USD", "Dollars for a run, or for a whole batch.", type=float),
    _option("--system", "TEXT", "Instructions for the model."),
    _option("--prompts", "DIR", "Override prompt files, one by one.", type=_FOLDER),
    _option("--schema", "FILE", "Make the answer JSON that fits this JSON Schema.", type=_FILE),
    _option("--temperature", "T", "Default: the server's, or 0 for hf: models.", type=float),
    _option("--max-tokens", "N", "The longest reply.", type=int),
    _option("--reasoning-effort", None, "How long to think. Default: the server's, or none.", type=_choice(*_EFFORTS)),
    _option("--device", "DEVICE", "cpu, cuda, cuda:N or mps. Default: the best available."),
    _option("--quantize", None, "For hf: models. auto is int8 on a CPU.", type=_choice("auto", "none", "int4")),
    _flag("--compile", "Decode hf: models with torch.compile, and CUDA graphs on a GPU."),
    _option("--guidance", None, "Whether hf: models are led through their steps.", type=_choice("auto", "none")),
    *_OUTPUT,
]
_QUESTION_FILE: list[Any] = [
    click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    _option("--column", "NAME", "The questions' column. Default: question or 質問."),
    _option("--sheet", "NAME", "The workbook's sheet, if several hold questions."),
    _option("-j --jobs", "N", "Questions at once. Default: 4.", type=click.IntRange(1, 256)),
]
_NOT_SETTINGS = {"session", "continued", "as_json", "quiet"}


def _applying(options: list[Any], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def run_options(command: F) -> F:
    return _applying(_RUN, command)


def comparing_options(command: F) -> F:
    """The options of a run, where -m, --prompts and --memory repeat."""
    command = run_options(command)
    for option in cast(Any, command).__click_params__:
        if option.name in COMPARED:
            option.multiple = True
    return command


def file_options(command: F) -> F:
    return _applying(_QUESTION_FILE, command)


def resume_options(command: F) -> F:
    return _applying([_MODEL, _TIMEOUT, *_OUTPUT], command)


def given_settings(flags: Flags) -> dict[str, Any]:
    unset = (name for name, value in flags.items() if value is None or value is False or value == ())
    return {name: flags[name] for name in flags.keys() - _NOT_SETTINGS - set(unset)}


def open_store() -> "Store":
    from agent.config.paths import default_home
    from agent.store import Store

    store = Store(default_home())
    click.get_current_context().call_on_close(store.close)
    _tell_of_damage(store)
    return store


def settings_and_session(flags: Flags, keeps_set_up: bool = False) -> tuple["Settings", str | None]:
    from agent.config.loading import load_settings
    from agent.config.settings import OWNER

    session, stored = flags.get("session"), None
    if flags.get("continued"):
        # A batch or a server takes only the set-up, so there --user doesn't say whose session it is.
        named = {name: flags.get(name) for name in (["assistant", "user"] if keeps_set_up else ["assistant"])}
        session, stored = open_store().to_continue(session, load_settings(named).user or OWNER)
        if stored:  # a schema belongs to one question
            stored["values"].pop("answer_schema", None)
    elif keeps_set_up and session and (store := open_store()).sessions.exists(session):
        return load_settings(given_settings(flags), remembered=store.to_continue(session)[1]), session
    return load_settings(given_settings(flags), stored), session


def settings_for_others(flags: Flags) -> tuple["Settings", str | None]:
    """For answers that others will read: nobody's facts, unless --user names whose."""
    from agent.config.settings import NOBODY

    return settings_and_session({**flags, "user": flags["user"] or NOBODY})


def new_runner(settings: "Settings", as_json: bool = False, may_exit: bool = True) -> "Runner":
    """`may_exit`: whether --timeout may end the process, when nothing less can stop a tool."""
    from agent.cli.display.streams import divert_others_output, is_own_process
    from agent.cli.hard_timeout import HardTimeout
    from agent.loop.runner import Runner

    divert_others_output(settings.debug)  # already, since a tool module may print as it is imported
    is_watched = settings.timeout and may_exit and is_own_process() and os.name == "posix"
    return Runner(settings, middleware=[HardTimeout(as_json)] if is_watched else [])


def open_runner(settings: "Settings", as_json: bool = False, may_exit: bool = True) -> "Runner":
    """Closed when the command ends."""
    runner = click.get_current_context().with_resource(new_runner(settings, as_json, may_exit))
    _tell_of_damage(runner.store)
    return runner


def tell_of_tools_that_are_off(runner: "Runner") -> None:
    """Only the first time. After that a run says so when its model wants one."""
    from agent.cli.display.terminal import note
    from agent.cli.first_time import is_first_time

    for remark in map(runner.tools.why_off, runner.tools.off):
        if is_first_time(runner.settings.home, remark):
            note(remark)


def _tell_of_damage(store: "Store") -> None:
    from agent.cli.display.terminal import note

    click.get_current_context().call_on_close(lambda: list(map(note, store.database.take_warnings())))


def jobs_for(settings: "Settings", jobs: int | None) -> int:
    from agent.config.prompts import Prompts
    from agent.models.provider import Models

    return jobs or Models(settings, Prompts(settings)).abilities().calls_at_once or 4


def refuse_session(flags: Flags, why: str) -> None:
    if flags.get("session") and not flags.get("continued"):
        raise UsageError(f"{why}, so --session doesn't apply. With -c, it names the session whose settings to take.")

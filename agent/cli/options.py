"""The options of a run, and turning them into a runner.

Commands import LangChain only once they run, so that `--help` and completion are instant.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import click

from agent.config.declaring import Is
from agent.config.fields import FLAGS, SETTINGS
from agent.core.errors import UsageError

if TYPE_CHECKING:
    from agent.config.settings import Settings
    from agent.loop.runner import Runner
    from agent.store import Store

F = TypeVar("F", bound=Callable[..., Any])
Flags = Mapping[str, Any]
COMPARED = ("model", "prompts", "memory")
_PATHS = {"FILE": click.Path(dir_okay=False), "DIR": click.Path(file_okay=False), "PATH": click.Path()}


def _option_for(setting: str) -> Callable[[F], F]:
    flag, parts = FLAGS[setting], SETTINGS[setting]
    names = flag.names.split() or [f"--{setting.replace('_', '-')}"]
    if bool in parts:
        return click.option(*names, is_flag=True, help=flag.help)
    kind: Any = next((number for number in (int, float) if number in parts), _PATHS.get(flag.metavar or ""))
    if Literal in parts:
        kind = click.Choice([part for part in parts if isinstance(part, str)], case_sensitive=False)
    return click.option(*names, metavar=flag.metavar, help=flag.help, type=kind, multiple=list in parts)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line each.")
attach_option = click.option(
    "-a", "--attach", metavar="FILE_OR_URL", multiple=True, help="A document or an image. Repeats."
)
user_option: Callable[[Callable[..., Any]], Callable[..., Any]] = _option_for("user")
_OUTPUT: list[Any] = [
    json_option,
    click.option("-q", "--quiet", is_flag=True, help="Show no steps or progress."),
    *(_option_for(name) for name in FLAGS if Is.PER_COMMAND in SETTINGS[name]),
]
_SESSION_HELP = "Remember under this name, and bring back its set-up. Default: a new session."
_CONTINUE_HELP = "Continue your latest session, or -s NAME, with its tools and settings."
_SESSION: list[Any] = [
    click.option("-s", "--session", metavar="NAME", help=_SESSION_HELP),
    click.option("-c", "--continue", "continued", is_flag=True, help=_CONTINUE_HELP),
]
_QUESTION_FILE: list[Any] = [
    click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    click.option("--column", metavar="NAME", help="The questions' column. Default: question or 質問."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold questions."),
    click.option("-j", "--jobs", metavar="N", help="Questions at once. Default: 4.", type=click.IntRange(1, 256)),
]
_NOT_SETTINGS = {"session", "continued", "as_json", "quiet"}


def _applying(options: list[Any], command: F) -> F:
    for option in reversed(options):
        command = option(command)
    return command


def run_options(command: F) -> F:
    options: list[Any] = []
    for name in FLAGS:
        if name == "user":  # the first of the options about memory
            options += _SESSION
        if Is.PER_COMMAND not in SETTINGS[name]:
            options.append(_option_for(name))
    return _applying([*options, *_OUTPUT], command)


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
    return _applying([_option_for("model"), _option_for("timeout"), *_OUTPUT], command)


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
    from agent.models.provider import Models

    return jobs or Models(settings).abilities().calls_at_once or 4


def refuse_session(flags: Flags, why: str) -> None:
    if flags.get("session") and not flags.get("continued"):
        raise UsageError(f"{why}, so --session doesn't apply. With -c, it names the session whose settings to take.")

"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import click

from agent.config.declaring import Is
from agent.config.fields import FLAGS, SETTINGS
from agent.core.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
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


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line each.")
attach_option = click.option(
    "-a", "--attach", metavar="FILE_OR_URL", multiple=True, help="A document or an image. Repeats."
)
user_option = _option_for("user")
_quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no steps or progress.")
_output_options = _together(
    json_option,
    _quiet_option,
    *(_option_for(name) for name in FLAGS if Is.PER_COMMAND in SETTINGS[name]),
)
_SESSION_HELP = "Remember under this name, and bring back its set-up. Default: a new session."
_CONTINUE_HELP = "Continue your latest session, or -s NAME, with its tools and settings."
_OF_A_RUN = [name for name in FLAGS if Is.PER_COMMAND not in SETTINGS[name]]
COMPARED = [  # as click names them
    "schema" if name == "answer_schema" else name
    for name in _OF_A_RUN
    if name not in ("max_cost", "encoding") and not {bool, list} & set(SETTINGS[name])
]
_MEMORY_STARTS = _OF_A_RUN.index("user")
run_options = _together(
    *map(_option_for, _OF_A_RUN[:_MEMORY_STARTS]),
    click.option("-s", "--session", metavar="NAME", help=_SESSION_HELP),
    click.option("-c", "--continue", "continued", is_flag=True, help=_CONTINUE_HELP),
    *map(_option_for, _OF_A_RUN[_MEMORY_STARTS:]),
    _output_options,
)
resume_options = _together(*map(_option_for, ["model", "max_steps", "timeout"]), _output_options)
index_options = _together(
    *map(_option_for, ["encoding", "embeddings", "device"]), json_option, _quiet_option, _option_for("debug")
)
file_options = _together(
    click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    click.option("--column", metavar="NAME", help="The questions' column. Default: question or 質問."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold questions."),
    click.option("-j", "--jobs", metavar="N", help="Questions at once. Default: 4.", type=click.IntRange(1, 256)),
)


def comparing_options(command: F) -> F:
    """Goes above a command's options, so that none replaces an earlier one: it is in `COMPARED`, or is refused."""
    for option in cast(Any, command).__click_params__:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            option.multiple = True
            option.callback = None if option.name in COMPARED else _only_one
    return command


def _only_one(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(set(values)) > 1:
        raise UsageError(f"{option.opts[-1]} is for the whole evaluation, so it can't be compared. Give it once.")
    return values[0] if values else None


def refuse_session(flags: dict[str, Any], why: str) -> None:
    if flags.get("session") and not flags.get("continued"):
        raise UsageError(f"{why}, so --session doesn't apply. With -c, it names the session whose settings to take.")

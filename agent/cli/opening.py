"""Opening what a command's flags name: settings, the store, a runner and a display.

Commands import LangChain only once they run, so that `--help` and completion are instant.
"""

import hashlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.streams import divert_others_output, is_own_process
from agent.cli.display.terminal import note
from agent.config.paths import default_home, private_folder

if TYPE_CHECKING:
    from agent.batch.questions import QuestionFile
    from agent.cli.display.run import Display
    from agent.config.settings import Settings
    from agent.loop.runner import Runner
    from agent.store import Store

Flags = Mapping[str, Any]
_NOT_SETTINGS = {"session", "continued", "as_json", "quiet"}


def given_settings(flags: Flags) -> dict[str, Any]:
    unset = (name for name, value in flags.items() if value is None or value is False or value == ())
    return {name: flags[name] for name in flags.keys() - _NOT_SETTINGS - set(unset)}


def open_store() -> "Store":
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


def note_tools_off(runner: "Runner") -> None:
    """Say why a tool is off, the first time in a home. After that a run says so when its model wants one."""

    for remark in map(runner.tools.why_off, runner.tools.off):
        name = hashlib.sha256(remark.encode(errors="replace")).hexdigest()[:16]
        try:
            (private_folder(runner.settings.home / "cache" / "said") / name).touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            continue
        except OSError:
            pass  # with nowhere to keep the mark, it is said every time
        note(remark)


def _tell_of_damage(store: "Store") -> None:

    click.get_current_context().call_on_close(lambda: list(map(note, store.database.take_warnings())))


def jobs_for(settings: "Settings", jobs: int | None) -> int:
    from agent.models.provider import Models

    return jobs or Models(settings).abilities().calls_at_once or 4


def display_for(flags: Flags) -> "Display":
    from agent.cli.display.run import Display

    return Display(flags["quiet"], flags["as_json"])


def take_questions(flags: dict[str, Any]) -> "QuestionFile":
    """Its flags are removed, since they aren't settings of the runs. Here --encoding is of this file alone."""
    from agent.batch.questions import QuestionFile

    return QuestionFile(flags.pop("file"), flags.pop("column"), flags.pop("encoding") or "utf-8", flags.pop("sheet"))

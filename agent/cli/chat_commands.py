"""A chat's slash commands. The first line of each docstring is its help."""

import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from agent.cli.conversation import Conversation
from agent.cli.display.terminal import is_interactive, local_time, usage_line
from agent.config.loading import load_settings
from agent.config.memory_kinds import MEMORY_KINDS
from agent.config.paths import writing
from agent.config.settings import OWNER
from agent.config.sources import anchored
from agent.core.errors import UsageError
from agent.documents.reading import read_attachment
from agent.loop.resuming import give_up_turn
from agent.memory import recall
from agent.messages.attachments import attached_to
from agent.messages.signature import loose_name
from agent.messages.transcript import readable, role_of
from agent.models.meter import total_of
from agent.recording.results import stored_result
from agent.reports.blocks import of_a_conversation
from agent.reports.saving import FORMATS, check_place, save_report
from agent.store.facts import Facts
from agent.store.records import RunRecord, SessionRecord
from agent.store.sessions import NO_END, new_session_name
from agent.store.transfer import exported
from agent.text.strings import one_line

Command = Callable[[Conversation, str], None]
Choices = Callable[[Conversation], Iterable[str]]
COMMANDS: dict[str, Command] = {}
CHOICES: dict[str, Choices] = {}  # what Tab offers after each command's name
_LISTED_SESSIONS = 20
_FORMAT_SUFFIX = re.compile(r"\.\d?[a-z][a-z\d]*")  # the ends of notes.2026-03 and v1.2 name no format


def _command(choices: Choices = lambda chat: ()) -> Callable[[Command], Command]:
    def register(function: Command) -> Command:
        name = f"/{function.__name__.removeprefix('_')}"
        COMMANDS[name], CHOICES[name] = function, choices
        return function

    return register


@_command()
def _help(chat: Conversation, argument: str) -> None:
    """Show this list."""
    lines = [f"{name:10} {command.__doc__}" for name, command in COMMANDS.items()]
    keys = "@FILE attaches a file. Alt-Enter starts a new line. Ctrl-C stops a turn. Up and Ctrl-R find old lines."
    chat.display.line("\n".join([*lines, "/exit      Leave.", keys]))


@_command()
def _retry(chat: Conversation, argument: str) -> None:
    """Ask the last question again, in place of its turn."""
    _ask_in_place(chat, last := _last_turn(chat), last.question, reads_mentions=False)


@_command()
def _undo(chat: Conversation, argument: str) -> None:
    """Hide the last turn from memory. It stays in the transcript, and what its tools did stays done."""
    chat.runner.store.runs.hide(last := _last_turn(chat))
    chat.display.line(f"Undone: {one_line(last.question, 200)}")


@_command()
def _edit(chat: Conversation, question: str) -> None:
    """Change the last question. /edit TEXT asks that in its place."""
    last = _last_turn(chat)
    if question:
        _ask_in_place(chat, last, question, reads_mentions=True)
    elif is_interactive():
        chat.typed_already = f"/edit {last.question}"
    else:
        raise UsageError("Give the new question: /edit TEXT")


@_command()
def _attach(chat: Conversation, source: str) -> None:
    """/attach FILE_OR_URL sends it with the next question."""
    if source:
        is_quoted = source[0] in "\"'" and source[-1] == source[0]
        file = read_attachment(source[1:-1] if is_quoted else source, chat.runner.settings)
        chat.files += chat.runner.usable([file])
    chat.display.line(f"To be sent: {', '.join(file['name'] for file in chat.files) or 'nothing'}")


@_command(lambda chat: ["none"])
def _system(chat: Conversation, text: str) -> None:
    """Show the system prompt. /system TEXT changes it, and /system none removes it."""
    if text:
        chat.change(system="" if text.lower() == "none" else text)
    chat.display.line(f"System prompt: {chat.runner.settings.system or 'none'}")


def _tool_choices(chat: Conversation) -> list[str]:
    additions = [f"add {entry.tool.name}" for entry in chat.runner.catalog.others()]
    return [*additions, *(f"rm {name}" for name in chat.runner.tools.by_name)]


@_command(_tool_choices)
def _tools(chat: Conversation, argument: str) -> None:
    """List the tools in use. /tools add NAME_OR_FILE and /tools rm NAME change them."""
    action, name, *_ = *argument.split(maxsplit=1), "", ""
    settings, in_use = chat.runner.settings, set(map(loose_name, chat.runner.tools.by_name))
    if action == "add" and name:
        dropped = [each for each in settings.drop_tool if loose_name(each) != loose_name(name)]
        was_dropped = dropped != settings.drop_tool
        added = [] if was_dropped else anchored({"add_tool": [name]}, Path.cwd())["add_tool"]
        chat.change(add_tool=[*settings.add_tool, *added], drop_tool=dropped)
    elif action == "rm" and loose_name(name) in in_use:
        chat.change(drop_tool=[*settings.drop_tool, name])
    elif action == "rm" and name:
        raise UsageError(f"{name} isn't in use.")
    elif action:
        raise UsageError("Write /tools add NAME or /tools rm NAME.")
    tools = chat.runner.tools.signatures.values()
    chat.display.line("\n".join(f"{tool}: {one_line(tool.description, 200)}" for tool in tools) or "No tools.")


@_command(lambda chat: [*chat.runner.settings.aliases, *(f"{name}:" for name in chat.runner.settings.provider_rows)])
def _model(chat: Conversation, name: str) -> None:
    """Show the model. /model NAME changes it, and keeps the conversation."""
    if name:
        chat.change(model=name)
    chat.display.line(f"Model: {chat.runner.settings.model}")


@_command(lambda chat: MEMORY_KINDS)
def _memory(chat: Conversation, kind: str) -> None:
    """Show what the model remembers. /memory KIND changes the kind."""
    if kind:
        chat.change(memory=kind)
        chat.display.line(f"Memory: {chat.runner.settings.memory}")
        return
    with chat.display.monitor() as monitor:
        history = chat.runner.history(chat.session, monitor)
        messages = recall(history, "")
    lines = [f"{role_of(message)}: {one_line(readable(message), 200)}" for message in messages]
    chat.display.line("\n".join([*lines, f"Memory: {history.settings.memory}, {history.tokens(messages):,} tokens"]))


@_command()
def _remember(chat: Conversation, text: str) -> None:
    """List what is remembered of you between conversations. /remember FACT adds to it."""
    if not (facts := Facts.for_a_run(chat.runner.store.database, chat.runner.settings)):
        raise UsageError("With --memory none, or a server that .env names, facts are used only if --user names whose.")
    shown = [facts.add(text)] if text else facts.all()
    chat.display.line("\n".join(f"Fact {fact.number}: {fact.text}" for fact in shown) or "Nothing yet.")


@_command()
def _cost(chat: Conversation, argument: str) -> None:
    """Show the tokens and cost of this session, undone turns included."""
    runs = chat.runner.store.runs
    chat.display.line(usage_line(total_of(map(runs.usage, runs.latest(NO_END, chat.session)))))


@_command()
def _save(chat: Conversation, name: str) -> None:
    """/save FILE writes the conversation as .md, .html or .docx, or as a .json that `sessions import` takes."""
    file, store = Path(name.strip("\"'") or f"{Path(chat.session).name}.md").expanduser(), chat.runner.store
    turns, suffix = store.runs.turns(_last_turn(chat).session, NO_END), file.suffix.lower()
    if suffix not in (*FORMATS, ".json") and _FORMAT_SUFFIX.fullmatch(suffix):
        raise UsageError(f"/save doesn't write {suffix} files. End the name with .docx, .md, .txt, .html or .json.")
    check_place(file)
    if suffix == ".json":
        text = exported([message for turn in turns for message in store.runs.messages(turn)])
        with writing(file) as partial:
            partial.write_text(f"{text}\n", encoding="utf-8")
    else:
        results = [(turn.question, stored_result(store, turn)) for turn in turns]
        file = save_report(file, of_a_conversation(results), chat.session)
    chat.display.line(f"Saved {file}")


@_command(lambda chat: [session.name for session in _latest_sessions(chat)])
def _sessions(chat: Conversation, name: str) -> None:
    """List the latest sessions. /sessions NAME goes on with one, under its own set-up."""
    store = chat.runner.store
    if not name:
        found = _latest_sessions(chat)
        lines = [f"{shlex.quote(s.name)}  {local_time(s.updated)}  {one_line(s.first_question, 60)}" for s in found]
        chat.display.line("\n".join(lines) or "No sessions yet.")
        return
    name, remembered = store.to_continue(name if store.sessions.exists(name) else name.strip("\"'"))
    chat.runner.check_access(name, load_settings(chat.flags).user)
    chat.runner.change_settings(load_settings(chat.flags, remembered=remembered))
    chat.say_how_to_continue()
    chat.session, chat.files = name, []
    chat.introduce()


@_command()
def _new(chat: Conversation, name: str) -> None:
    """Start a new session. /new NAME names it."""
    if name and chat.runner.store.sessions.exists(name):
        raise UsageError(f"The session {name!r} already exists. Choose another name.")
    chat.say_how_to_continue()
    if (user := load_settings(chat.flags).user) != chat.runner.settings.user:  # the last session's user was its own
        chat.change(user=user or OWNER)
    chat.session = name or new_session_name()
    chat.display.line(f"New session: {chat.session}")


def _latest_sessions(chat: Conversation) -> list[SessionRecord]:
    return chat.runner.store.sessions.newest(_LISTED_SESSIONS, user=load_settings(chat.flags).user)


def _last_turn(chat: Conversation) -> RunRecord:
    for turn in chat.runner.store.runs.turns(chat.session, 1):
        return turn
    raise UsageError("There is no turn yet.")


def _ask_in_place(chat: Conversation, turn: RunRecord, question: str, reads_mentions: bool) -> None:
    earlier = [file for message in chat.runner.store.runs.messages(turn) for file in attached_to(message)]
    files = chat.files_for(question if reads_mentions else "", earlier)
    give_up_turn(chat.runner.store, turn, chat.runner.tools)
    chat.ask(question, files)

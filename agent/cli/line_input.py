"""A chat's lines, typed or piped."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from agent.cli.display.streams import stderr, stdin


def piped_lines(limit: int) -> Iterator[str]:
    stream = stdin()
    while stream and (line := stream.readline(limit + 1)):
        yield line
        while line and not line.endswith("\n"):  # the rest of a line that was too long is no new turn
            line = stream.readline(limit)


def typed_lines(
    history: Sequence[str], lines_for: Callable[[str], list[str]], typed: Callable[[], str]
) -> Iterator[str]:
    """`lines_for` gives the commands that may complete a line, and `typed` what the next line starts with."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import Completer, PathCompleter, WordCompleter, merge_completers
    from prompt_toolkit.document import Document
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.output import create_output
    from prompt_toolkit.output.plain_text import PlainTextOutput

    class AfterAt(Completer):
        def get_completions(self, document: Document, event: Any) -> Iterator[Any]:
            if mention := re.search(r'(?:[@＠]"|^/attach +|^/save +)([^"]*)$|[@＠](\S*)$', document.text_before_cursor):
                path = Document(mention[1] or mention[2] or "")
                yield from PathCompleter(expanduser=True).get_completions(path, event)

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    commands = WordCompleter(lambda: lines_for(session.default_buffer.text), sentence=True)
    session: PromptSession[str] = PromptSession(
        [("bold", "> ")],
        history=InMemoryHistory(history),
        completer=merge_completers([commands, AfterAt()]),
        complete_while_typing=False,
        key_bindings=keys,
        # On Windows, create_output takes any stream for a console.
        output=create_output(stderr()) if stderr().isatty() else PlainTextOutput(stderr()),
    )
    while True:
        try:
            yield session.prompt(default=typed())
        except KeyboardInterrupt:
            continue
        except EOFError:
            return

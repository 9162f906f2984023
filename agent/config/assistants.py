"""Finding assistants: set-ups saved under a name."""

import os
from pathlib import Path

from agent.core.errors import UsageError
from agent.text.ranking import fold

PREFIX = "assistant:"  # of one that is named as a tool


def is_assistant_file(name: str) -> bool:
    return name.lower().endswith(".toml") or "/" in name or os.sep in name


def assistants_in(home: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted((home / "assistants").glob("[!.]*.toml"))}


def find_assistant(name: str, home: Path) -> Path:
    """A bare name is never looked for in the working folder, which isn't trusted."""
    if is_assistant_file(name):
        if not (file := Path(name).expanduser().absolute()).is_file():
            raise UsageError(f"There is no assistant's file {file}.")
        return file
    known = assistants_in(home)
    if found := known.get(name) or next((file for stem, file in known.items() if fold(stem) == fold(name)), None):
        return found
    others = f"There are: {', '.join(known)}." if known else f"`agent assistants new {name}` makes it."
    raise UsageError(f"There is no assistant {name!r}. {others}")

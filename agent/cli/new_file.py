"""Starting a file for the user to edit."""

from pathlib import Path

from agent.config.paths import private_folder
from agent.core.errors import AgentError, UsageError


def write_new_file(file: Path, text: str) -> None:
    try:
        private_folder(file.parent)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        raise UsageError(f"{file} already exists. Edit it, or choose another name.") from None
    except OSError as error:
        raise AgentError(f"Can't write {file}: {error.strerror}.") from error

"""The file that `agent batch` and `agent eval` are given."""

from typing import Any

from agent.batch.questions import QuestionFile


def take_question_file(flags: dict[str, Any]) -> QuestionFile:
    """Its flags are removed, since they aren't settings of the runs. Here --encoding is of this file alone."""
    return QuestionFile(flags.pop("file"), flags.pop("column"), flags.pop("encoding") or "utf-8", flags.pop("sheet"))

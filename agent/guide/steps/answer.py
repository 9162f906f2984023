"""Have the model answer from the notes and the best results, with no tools in its prompt."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from agent.documents.document import row_text
from agent.guide.answers import plain_answer, tell, write
from agent.guide.few_shot import clipped
from agent.guide.findings import as_findings
from agent.guide.set_answers import hand_over
from agent.guide.turn import READ, Turn
from agent.messages.attachments import attached_to
from agent.messages.rows import rows_in
from agent.messages.transcript import THOUGHT, files_made_in, own_words, this_run

_REPEATED_CHARACTERS = 300
_MOST_ROWS_RETOLD = 5


def take(turn: Turn) -> AIMessage:
    if turn.must_answer and turn.tools:
        return plain_answer(replace(turn, messages=_without_long_files(turn)))
    if turn.chosen or not turn.ending:
        return turn.pass_on()
    if turn.ending == "answer_with_file":  # left free, it says untrue things of the rows
        names = [Path(path).name for path in files_made_in(this_run(turn.messages))]
        return hand_over(turn, names)
    if turn.ending == "answer_from_rows" and (value := turn.calls[-1].message.additional_kwargs.get(READ)):
        before = takewhile(lambda message: message is not turn.calls[-1].message, turn.messages)
        return tell(turn, [*before], "answer_from_reading", value=value)
    if turn.ending == "answer_from_rows" and (table := _long_table(turn)):
        return AIMessage(table)
    # A small model goes by what it read last, so the question and --system are said again.
    prompts, question = turn.run.prompts, clipped(turn.question, _REPEATED_CHARACTERS)
    asked = prompts.render(f"guide.{turn.ending}")
    closing = prompts.render("guide.closing", question=question, instruction=asked, system=turn.run.settings.system)
    messages = [*as_findings(_without_long_files(turn), turn.tools, prompts, turn.found), HumanMessage(closing)]
    reply = write(turn, messages, same_script=turn.ending == "tool_failed")
    return reply.model_copy(update={"additional_kwargs": {THOUGHT: turn.found}}) if turn.found else reply


def _long_table(turn: Turn) -> str:
    """The query's result in Markdown, if it has more rows than a small model can retell without making some up."""
    rows, has_a_schema = rows_in(turn.calls[-1].result), turn.run.settings.answer_schema is not None
    if not rows or len(rows.header) == 1 or len(rows.first) <= _MOST_ROWS_RETOLD or has_a_schema:
        return ""
    header, *lines = map(row_text, (rows.header, *rows.first))
    table = "\n".join([header, "|" + "---|" * len(rows.header), *lines])
    # How many are left out is said with no words, since the person's language isn't known.
    return table if len(lines) >= rows.total else f"{table}\n\n… ({len(lines)} / {rows.total})"


def _without_long_files(turn: Turn) -> list[BaseMessage]:
    """What was wanted of them has been looked up, and reading their starts would take most of the question's time."""
    used = [tool for call in turn.calls if (tool := turn.tools.get(call.call["name"]))]
    if not any(tool.kind == "docs" or tool.runs_a_query for tool in used):
        return list(turn.messages)

    def is_all_long(message: BaseMessage) -> bool:
        files = attached_to(message)
        return bool(files) and all(f.get("shown", 0) < len(turn.run.attachments.get(f["name"], "")) for f in files)

    return [m.model_copy(update={"content": own_words(m)}) if is_all_long(m) else m for m in turn.messages]

"""`agent ask` and `agent resume`."""

from pathlib import Path
from typing import Any

import click

from agent.cli.display.terminal import note, piped_input
from agent.cli.opening import display_for, given_settings, note_tools_off, open_runner, open_store, settings_and_session
from agent.cli.options import FILE, attach_option, resume_options, run_options
from agent.core.errors import UsageError
from agent.events import EXIT_CODES
from agent.text.strings import QUESTION_CHARACTERS


@click.command()
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@attach_option
@click.option("-o", "--output", type=FILE, help="Also write a report, with sources and charts: .md, .html or .docx.")
@run_options
def ask(words: tuple[str, ...], attach: tuple[str, ...], output: Path | None, **flags: Any) -> int:
    """Answer one question.

    Piped text is the question, or is added to it. A piped document or image is attached.

    \b
    Examples:
      agent ask "What is 15% of 8,400?"
      agent ask -a lease.pdf "How long is the notice period?"
      agent ask -a lease.pdf -o summary.docx "Summarise this"
      git diff | agent ask "Write a commit message for this"
      agent ask -c "And twice that?"
    """
    from agent.models.local.opening import start_early

    if output:
        from agent.reports.saving import FORMATS, check_place

        if output.suffix.lower() not in FORMATS:
            raise UsageError(f"-o must end in one of {', '.join(FORMATS)}.")
        check_place(output := output.expanduser().absolute())  # a tool may change folder
    piped = piped_input(QUESTION_CHARACTERS)
    question = "\n\n".join(filter(None, [" ".join(words).strip(), piped if isinstance(piped, str) else ""]))
    if not question:
        raise UsageError('Give a question: agent ask "What is 6 times 7?"')
    settings, session = settings_and_session(flags, keeps_set_up=True)
    start_early(settings)
    from agent.documents.convert import kind_of
    from agent.documents.originals import note_places
    from agent.documents.reading import attachment_of, read_attachment
    from agent.loop.options import RunOptions

    files = [read_attachment(source, settings) for source in attach]
    if isinstance(piped, bytes):
        files.append(attachment_of(piped, f"stdin.{kind_of(piped)}", settings))
    runner = open_runner(settings, flags["as_json"])
    note_tools_off(runner)
    run = runner.start(question, session, RunOptions(files=files))
    note_places(files, settings.home, run.record.id)
    result = display_for(flags).show_run(run)
    if output and result.answer is None:
        note(f"There is no answer, so {output} wasn't written.")
    elif output:
        from agent.reports.blocks import of_an_answer
        from agent.reports.saving import save_report

        # The stored question has no secret in it.
        note(f"Wrote {save_report(output, of_an_answer(run.record.question, result))}")
    return EXIT_CODES[result.status]


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@resume_options
def resume(run_id: str | None, **flags: Any) -> int:
    """Continue a run that failed, was interrupted or ran out of time.

    By default your latest, with the tools and settings that it had. No call that may have taken effect is made again.
    One that reached --max-steps goes on if you give a higher total.
    """
    from agent.config.loading import load_settings

    store = open_store()
    record = store.runs.get(run_id) if run_id else store.to_resume(has_more_steps=flags["max_steps"] is not None)
    run = open_runner(load_settings(given_settings(flags), record.settings), flags["as_json"]).resume(record)
    return EXIT_CODES[display_for(flags).show_run(run).status]

"""`agent index`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.display.terminal import note, say
from agent.cli.opening import display_for, settings_and_session
from agent.cli.options import index_options
from agent.core.errors import UsageError
from agent.text.strings import json_text

if TYPE_CHECKING:
    from agent.config.settings import Settings
    from agent.core.monitor import Monitor


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--list", "lists", is_flag=True, help="Show the indexes, as with no PATH.")
@click.option("--remove", "removes", is_flag=True, help="Remove the index of each PATH. The files stay.")
@index_options
def index(paths: tuple[Path, ...], lists: bool, removes: bool, **flags: Any) -> None:
    """Index folders for --docs ahead of time, or list or remove indexes."""
    settings, _ = settings_and_session(flags)
    roots = [path.expanduser().absolute() for path in paths]
    if removes:
        _remove(roots, settings.home)
    elif lists or not roots:
        _list(roots, settings.home, flags["as_json"])
    else:
        for root in roots:
            with display_for(flags).monitor() as monitor:
                summary = _build(root, settings, monitor)
            say(json_text(summary) if flags["as_json"] else _in_words(summary))


def _build(root: Path, settings: "Settings", monitor: "Monitor") -> dict[str, Any]:
    from agent.config.prompts import Prompts
    from agent.documents.document import said_of_files
    from agent.documents.index.files import why_no_files
    from agent.documents.index.folders import listed, opened
    from agent.documents.index.updating import update
    from agent.documents.index.vectors import embed_passages
    from agent.models.embeddings import load_embedder

    if why := why_no_files(settings.model_copy(update={"docs": [root]})):
        raise UsageError(why)
    files, prompts = listed(settings.home, root), Prompts(settings)
    with opened(settings.home, root) as found:
        found.remove(name for name, file in found.files().items() if file.problem)  # its cause may have passed
        read = update(found, files, files, settings.codec, monitor)
        if model := settings.embeddings:
            embed_passages(found, model, load_embedder(model, settings, monitor), monitor)
        known, passages = found.files(), found.size
    skipped = {file.name: file.why_not for file in files if file.why_not}
    skipped |= {name: file.problem for name, file in known.items() if file.problem}
    for name, problem in skipped.items():
        monitor.warn_once(f"Skipped {name}: it is {problem}.")
    for remark in said_of_files({name: known[name].remarks for name in sorted(known)}, prompts.render):
        monitor.warn_once(remark)
    counts = {"files": len(files) - len(skipped), "passages": passages, "read": read}
    return {"path": str(root), **counts, "skipped": skipped}


def _in_words(summary: dict[str, Any]) -> str:
    counts = {name: summary[name] for name in ("files", "passages", "read")} | {"skipped": len(summary["skipped"])}
    return "{}: files {files:,}, passages {passages:,}, read now {read:,}, skipped {skipped:,}".format(
        summary["path"], **counts
    )


def _list(roots: list[Path], home: Path, as_json: bool) -> None:
    from agent.documents.index.folders import all_indexes

    wanted = [root.resolve() for root in roots]
    indexes = [each for each in all_indexes(home) if not wanted or each[1] in wanted]
    if not indexes:
        note("No index yet. `agent index PATH` builds one, and so does a question with --docs.")
    for file, root, count in sorted(indexes, key=lambda each: each[1]):
        size = file.stat().st_size
        about = {"path": str(root), "files": count, "bytes": size}
        say(json_text(about) if as_json else f"{root}\t{count:,} files\t{size / 2**20:,.1f} MB")


def _remove(roots: list[Path], home: Path) -> None:
    from agent.documents.index.folders import remove_index

    if not roots:
        raise UsageError("Name the folder whose index is to be removed. `agent index` lists them.")
    for root in roots:
        if not remove_index(home, root):
            raise UsageError(f"{root} has no index. `agent index` lists them.")
        note(f"Removed the index of {root}.")

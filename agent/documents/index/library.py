"""The files that a tool may read: those under --docs, and the conversation's attachments."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from agent.core.errors import AgentError, ToolError
from agent.documents.convert import blocks_of_text
from agent.documents.document import said_of_files
from agent.documents.index.database import Index, Indexed
from agent.documents.index.entries import Entry, with_words
from agent.documents.index.files import File
from agent.documents.index.folders import listed, opened
from agent.documents.index.passages import passages_in
from agent.documents.index.search import CANDIDATES, Found, Key, Shelf, search
from agent.documents.index.updating import update
from agent.documents.index.vectors import embed_passages, nearest
from agent.documents.tool_context import ToolContext

_NAMED_TO_THE_MODEL, _NAMED_TO_THE_PERSON = 5, 20
_NEAREST = CANDIDATES // 4


class Library:
    """Each use first brings the index up to date for the files that it needs, off the tool's clock."""

    def __init__(self, run: ToolContext) -> None:
        self._run = run
        self.by_name = {name: File(name) for name in run.attachments}
        self._roots: dict[Path, dict[str, File]] = {}  # each one's files, by their names here, as its index names them
        self._indexed: dict[str, Indexed] = {}
        for root in {root.resolve(): root for root in run.settings.docs}.values():
            self._roots[root] = {}
            for file in listed(run.settings.home, root):
                name = file.name
                if name in self.by_name:  # the later of two has its folder's name in front
                    name = f"{(root if root.is_dir() else root.parent).name}/{name}"
                name = str(file.path) if name in self.by_name else name
                self.by_name[name], self._roots[root][name] = replace(file, name=name), file

    def in_folder(self, folder: str) -> list[File]:
        """It may be named from the top folder, with that, or in full. A file's name gives that file."""
        prefix = Path(_composed(folder.strip().replace("\\", "/")))
        if not prefix.parts:
            return list(self.by_name.values())
        places = [Path(_composed(root.parent)) / prefix for root in self._roots]
        inside = Path(prefix.as_posix().strip("/"))
        return [
            file
            for name, file in self.by_name.items()
            if Path(_composed(name)).is_relative_to(inside)
            or (file.path and any(map(Path(_composed(file.path)).is_relative_to, places)))
        ]

    def search(self, query: str, files: Iterable[File] | None = None, count: int = 5) -> list[Found]:
        """The passages that match, best first: `count` of them at least, if so many do."""
        with self._shelves(self.by_name.values() if files is None else files) as shelves:
            return search(shelves, query, count, self._nearest(shelves, query))

    def texts(self, files: Iterable[File]) -> Iterator[tuple[File, str]]:
        """Of those that can be read."""
        with self._shelves(files) as shelves:
            for shelf in shelves:
                yield from ((file, shelf.index.text(indexed.name)) for file, indexed in shelf.files.values())

    def text(self, file: File) -> str:
        """`ToolError` says why there is none."""
        if not (texts := list(self.texts([file]))):
            raise ToolError(self._problem(file))
        return texts[0][1]

    def remarks(self, files: Iterable[File]) -> list[str]:
        """For the model: what was skipped or is uncertain in these files, once read. The person is told too."""
        run, unread, by_file = self._run, [], {}
        for file in dict.fromkeys(files):
            if problem := self._problem(file):
                unread.append(f"{file.name}, {problem}")
            elif indexed := self._indexed.get(file.name):
                by_file[file.name] = indexed.remarks
        remarks = said_of_files(by_file, run.prompt)
        for remark in remarks:
            run.warn(remark)
        lines = [f"({remark})" for remark in remarks]
        if unread:
            run.warn(f"--docs skipped: {'; '.join(_first(unread, _NAMED_TO_THE_PERSON))}.")
            lines.append(run.prompt("search.unread_files", files=_first(unread, _NAMED_TO_THE_MODEL)))
        return lines

    def unsearchable(self, files: Iterable[File]) -> list[File]:
        """Those of which nothing could be read."""
        return [
            file
            for file in files
            if self._problem(file) or ((indexed := self._indexed.get(file.name)) and not indexed.passages)
        ]

    def _problem(self, file: File) -> str | None:
        indexed = self._indexed.get(file.name)
        return file.why_not or (indexed.problem if indexed else None)

    @contextmanager
    def _shelves(self, files: Iterable[File]) -> Iterator[list[Shelf]]:
        run, chosen, shelves = self._run, {file.name for file in files if not file.why_not}, []
        try:
            with ExitStack() as indexes:
                if attached := {name: File(name) for name in run.attachments if name in chosen}:
                    shelves.append(self._shelf(_index_of(tuple(run.attachments.items())), attached))
                for root, present in self._roots.items():
                    if wanted := {name: file for name, file in present.items() if name in chosen}:
                        index = self._opened(root, indexes)
                        with run.off_the_clock():
                            update(index, present.values(), wanted.values(), run.settings.codec, run.run_state)
                        shelves.append(self._shelf(index, wanted))
                yield shelves
        except AgentError as error:
            run.warn(str(error))
            raise ToolError(str(error)) from error

    def _opened(self, root: Path, indexes: ExitStack) -> Index:
        try:
            return indexes.enter_context(opened(self._run.settings.home, root))
        except AgentError as error:
            self._run.warn(f"The index is kept in memory, so the files are read again at each start. {error}")
            return _unsaved_index(root)

    def _shelf(self, index: Index, wanted: dict[str, File]) -> Shelf:
        known = index.files()
        found = {name: known[file.name] for name, file in wanted.items() if file.name in known}
        self._indexed |= found
        files = {each.id: (self.by_name[name], each) for name, each in found.items() if not each.problem}
        return Shelf(index, files, is_whole=len(found) == len(known))

    def _nearest(self, shelves: Sequence[Shelf], query: str) -> list[Key]:
        state, model = self._run.run_state, self._run.settings.embeddings
        if not (model and state.models):
            return []
        try:
            with self._run.off_the_clock():
                embedder = state.models.embedder(model, state)
                for shelf in shelves:
                    embed_passages(shelf.index, model, embedder, state)
            (vector,) = embedder.embed([query], is_query=True)
        except AgentError as error:
            self._run.warn(f"--docs is matching words in place of meaning. {error}")
            return []
        scores = {
            (number, id): score
            for number, shelf in enumerate(shelves)
            for id, score in nearest(shelf.index, model, vector, _NEAREST, shelf.files.keys()).items()
        }
        return sorted(scores, key=lambda key: -scores[key])[:_NEAREST]


@lru_cache(maxsize=4)
def _index_of(attachments: tuple[tuple[str, str], ...]) -> Index:
    """In memory, so that nothing is left when the conversation is removed."""
    index = Index(None)
    index.create(Path())
    for name, text in attachments:
        index.save(name, Entry(text, with_words(passages_in(blocks_of_text(text, name)))))
    return index


@lru_cache(maxsize=16)
def _unsaved_index(root: Path) -> Index:
    index = Index(None)
    index.create(root)
    return index


def _composed(path: str | Path) -> str:
    return unicodedata.normalize("NFC", str(path))


def _first(names: list[str], count: int) -> list[str]:
    if len(names) <= count:
        return names
    return [*names[:count], f"+{len(names) - count:,}"]

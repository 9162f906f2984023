"""Finding passages by meaning. Each is embedded once, when a search with --embeddings first needs it."""

from collections.abc import Collection

from agent.core.monitor import Monitor
from agent.documents.index.database import Index, file_of
from agent.events import Progress
from agent.models.embeddings import Embedder, Vectors

_BATCH = 32
_READ_AT_ONCE = 4096


def embed_passages(index: Index, model: str, embedder: Embedder, monitor: Monitor) -> None:
    lacking = "NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.id = passages.id AND model = ?)"
    missing = [id for (id,) in index.rows(f"SELECT id FROM passages WHERE {lacking}", model)]
    for start in range(0, len(missing), _BATCH):
        monitor.check()
        if len(missing) > _BATCH:
            monitor.emit(Progress(f"Embedding {len(missing):,} passages (once)", start, len(missing)))
        if not (matches := index.matches(missing[start : start + _BATCH])):
            continue
        texts = [f"{match.passage.headings}\n{match.passage.text}".strip() for match in matches.values()]
        vectors = zip(matches, embedder.embed(texts, is_query=False), strict=True)
        with index.transaction() as connection:
            added = "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?"
            connection.executemany(added, [(model, vector.tobytes(), id) for id, vector in vectors])


def nearest(index: Index, model: str, query: Vectors, count: int, files: Collection[int]) -> dict[int, float]:
    """Passages, with their similarity."""
    import numpy as np

    page = "SELECT id, vector FROM vectors WHERE id > ? AND model = ? ORDER BY id LIMIT ?"
    best: list[tuple[float, int]] = []
    last = 0
    while rows := index.rows(page, last, model, _READ_AT_ONCE):
        ids, vectors = zip(*rows, strict=True)
        scores = np.frombuffer(b"".join(vectors), np.float32).reshape(len(ids), -1) @ query
        pairs = zip(scores.tolist(), ids, strict=True)
        best += [(score, id) for score, id in pairs if file_of(id) in files]
        best, last = sorted(best, reverse=True)[:count], ids[-1]
    return {id: score for score, id in best}

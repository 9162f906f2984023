"""The kinds of memory, each with its function in `agent/memory/`, by name so that `--help` needn't import it."""

MEMORY_KINDS = {
    "none": "recent:none",
    "buffer": "recent:buffer",
    "window": "recent:window",
    "tokens": "recent:tokens",
    "summary": "summary:summary",
    "summary-buffer": "summary:summary_buffer",
    "entity": "entity:entity",
    "graph": "graph:graph",
    "vector": "vector:vector",
    "auto": "auto:auto",  # last, where --help calls it the default
}

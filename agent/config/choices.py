"""The names that settings can take. `--help` reads them too, so nothing heavy is imported here."""

from typing import Literal

# Each has a row in `agent.memory.KINDS`. The last is the default.
MemoryKind = Literal[
    "none", "buffer", "window", "tokens", "summary", "summary-buffer", "entity", "graph", "vector", "auto"
]

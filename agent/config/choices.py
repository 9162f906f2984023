"""The names that settings can take. `--help` reads them too, so nothing heavy is imported here."""

from typing import Literal

# What comes before the colon in -m, and after it. Each is a module in agent/models/providers.
PROVIDERS = {"openai": "NAME", "hf": "REPO_OR_FOLDER"}
EMBEDDING_PROVIDERS = {name: PROVIDERS[name] for name in ("openai", "hf")}
# Each has a row in `agent.memory.KINDS`. The last is the default.
MemoryKind = Literal[
    "none", "buffer", "window", "tokens", "summary", "summary-buffer", "entity", "graph", "vector", "auto"
]

"""How memory's time, and the store's size, grow with a session.

python -m benchmarks.recall
"""

import json
import random
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

from langchain_core.messages import AIMessage, HumanMessage

from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.loop.runner import Runner
from agent.memory import recall

_WORDS = [f"w{number}" for number in range(20_000)]
_FACT_WORDS = {"graph": (1, 2, 2), "entity": (1, 10)}
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))  # as in speech, less its stop words


def main() -> None:
    chance = random.Random(0)

    def sentence(words: int) -> str:
        return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=words))

    for size in (1000, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as home:
            base = {"home": home, "model": "openai:any", "base_url": "http://127.0.0.1/v1"}
            with Runner(load_settings(base)) as runner:
                sessions = runner.store.sessions
                sessions.add("s", [kind(sentence(20)) for kind in (HumanMessage, AIMessage) * (size // 2)])
                runner.store.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
                print(f"{size:,} messages, {(Path(home) / 'agent.db').stat().st_size / size:.0f} bytes each")
                for memory, lengths in _FACT_WORDS.items():  # as if the model had drawn two facts from each exchange
                    facts = ([list(map(sentence, lengths)) for _ in range(2)] for _ in range(size // 2))
                    sessions.keep_derived("s", memory, {n: json.dumps(two).encode() for n, two in enumerate(facts, 1)})
                for memory in ("auto", *_FACT_WORDS):
                    runner.change_settings(load_settings(base | {"memory": memory}))
                    times = []
                    for _ in range(31):
                        history, start = runner.history("s", Monitor()), time.perf_counter()
                        recall(history, sentence(8))
                        times.append((time.perf_counter() - start) * 1000)
                    print(f"  {memory}: median {median(times[1:]):.1f} ms, slowest {max(times[1:]):.1f} ms")


if __name__ == "__main__":
    main()

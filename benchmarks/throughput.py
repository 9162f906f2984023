"""`agent batch` and `agent serve` under load, with a model that takes 1 s.

python -m benchmarks.throughput
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openai import OpenAI, OpenAIError

from benchmarks.processes import AGENT, free_port, measure, running
from benchmarks.standins import Json, Response, completion, serve

MODEL_SECONDS, JOBS, ROWS = 1.0, 16, 160
CLIENTS, REQUESTS_EACH = 50, 10
_asked_at: list[float] = []


def respond(path: str, request: Json) -> Response:
    _asked_at.append(time.perf_counter())
    time.sleep(MODEL_SECONDS)
    return completion(request, " ".join(m["content"] for m in request["messages"] if m["role"] == "user"))


def batch(folder: Path, rows: int, *options: str) -> tuple[float, int]:
    questions = folder / f"{rows}.txt"
    questions.write_text("".join(f"question {n}\n" for n in range(rows)))
    _asked_at.clear()
    command = [*AGENT, "batch", str(questions), "-o", str(folder / "out.csv"), "-j", str(JOBS), "--fresh"]
    seconds, memory = measure([*command, *options])
    ideal, working = rows * MODEL_SECONDS / JOBS, _asked_at[-1] - _asked_at[0] + MODEL_SECONDS
    shares = f"{ideal / seconds:.0%} of the ideal, {ideal / working:.0%} without the start"
    print(f"{' '.join(('batch', *options))}, {rows:,} rows: {seconds:.1f} s, {shares}, {memory / 1000:.0f} MB")
    return working, memory


def converse(client: OpenAI, number: int) -> str:
    messages: list[Json] = [{"role": "user", "content": text} for text in (f"earlier {number}", f"now {number}")]
    request: Json = {"model": "agent", "messages": messages}
    try:
        if number % 2:
            chunks = client.chat.completions.create(**request, stream=True)
            answer = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        else:
            answer = client.chat.completions.create(**request).choices[0].message.content or ""
    except OpenAIError:
        return "error"
    return "right" if answer == f"earlier {number} now {number}" else "mixed up"


def main() -> None:
    with tempfile.TemporaryDirectory() as home, serve(respond) as model:
        os.environ.update(AGENT_HOME=home, OPENAI_BASE_URL=f"{model}/v1", AGENT_MODEL="openai:gpt-6-luna")
        (few, few_memory), (many, many_memory) = batch(Path(home), ROWS), batch(Path(home), ROWS * 10)
        print(f"ten times the rows: {many / few:.1f} times the time, {many_memory / few_memory:.2f} times the memory")
        batch(Path(home), ROWS * 10, "--processes", "2")
        port = free_port()
        with (
            running([*AGENT, "serve", "--port", str(port)], port, "/v1/models") as url,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            client, start = OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0), time.perf_counter()
            outcomes = list(pool.map(lambda number: converse(client, number), range(CLIENTS * REQUESTS_EACH)))
            counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("right", "error", "mixed up"))
            print(f"serve, {CLIENTS} clients: {counts}, in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()

"""Thirty ordinary jobs on documents, tables and web pages, a third of them Japanese. All of it is invented.

python -m benchmarks.jobs [MODEL]

They are for measuring: don't tune on them.
"""

import csv
import html
import random
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from agent import Agent
from agent.config.providers import LOCAL_MODEL
from agent.text.ranking import fold
from benchmarks.accuracy import HOME
from benchmarks.samples import pdf, word_document
from benchmarks.standins import Json, Response, search_engine, serve

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def write_documents(folder: Path) -> None:
    for name, text in CASES["documents"].items():
        (file := folder / name).parent.mkdir(exist_ok=True)
        makers = {".pdf": pdf, ".docx": word_document}
        file.write_bytes(makers[file.suffix](text.split("\n\n")) if file.suffix in makers else text.encode())


def write_tables(folder: Path) -> dict[str, Any]:
    """Returns the right answers, worked out with no SQL."""
    chance = random.Random(7)

    def rows(places: list[str], goods: list[str]) -> list[tuple[date, str, str, int, int]]:
        days = (date(2025, 1, 1) + timedelta(chance.randrange(365)) for _ in range(3000))
        return [
            (d, chance.choice(places), chance.choice(goods), chance.randint(1, 9), chance.randint(20, 900))
            for d in days
        ]

    sales = rows(["North", "South", "East", "West"], ["kettle", "toaster", "lamp", "fan", "iron"])
    uriage = rows(["札幌", "仙台", "福岡"], ["緑茶", "紅茶", "麦茶"])
    with (folder / "sales.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["day", "region", "product", "units", "amount"], *sales])
    with (folder / "売上.csv").open("w", encoding="cp932", newline="") as file:
        written = ([f"{day:%Y/%m/%d}", *rest] for day, *rest in uriage)
        csv.writer(file).writerows([["2025年 売上表"], [], ["日付", "店舗", "商品", "個数", "金額"], *written])

    def totals(table: list[Any], key: Callable[[Any], Any], column: int = 4) -> Counter[Any]:
        sums: Counter[Any] = Counter()
        for row in table:
            sums[key(row)] += row[column]
        return sums

    return {
        "march": totals(sales, lambda row: row[0].month)[3],
        "best_region": totals(sales, lambda row: row[1]).most_common(1)[0][0],
        "lamp_units": totals(sales, lambda row: row[2], 3)["lamp"],
        "over_800": sum(row[4] > 800 for row in sales),
        "west_fans": totals(sales, lambda row: row[1:3])["West", "fan"],
        "months": list(totals(sales, lambda row: row[0].month).values()),
        "sendai": totals(uriage, lambda row: row[1])["仙台"],
        "best_tea": totals(uriage, lambda row: row[2], 3).most_common(1)[0][0],
        "july_rows": sum(row[0].month == 7 for row in uriage),
        "fukuoka_green": totals(uriage, lambda row: row[1:3], 3)["福岡", "緑茶"],
    }


@contextmanager
def web() -> Iterator[str]:
    """A snippet is a page's first paragraph, and never holds the answer."""

    def respond(path: str, request: Json) -> Response:
        if not path.startswith("/page/"):
            return search(path, request)
        title, text = pages[int(path.removeprefix("/page/"))]
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines())
        page = f"<html><title>{title}</title><body><nav>Home | About</nav><article>{paragraphs}</article></body></html>"
        return Response(page, headers={"Content-Type": "text/html; charset=utf-8"})

    pages = list(CASES["pages"].items())
    with serve(respond) as url:
        hits = [{"title": t, "link": f"{url}/page/{n}", "snippet": p.splitlines()[0]} for n, (t, p) in enumerate(pages)]
        search = search_engine(hits)
        yield url


@contextmanager
def marker(model: str) -> Iterator[Callable[[Json], bool]]:
    with tempfile.TemporaryDirectory() as name, web() as url:
        folder = Path(name)
        write_documents(folder)
        figures = write_tables(folder)

        def attempt(job: Json) -> bool:
            options: dict[str, Any] = {key: folder / job[key] for key in ("docs", "data") if key in job}
            if job["kind"] == "page":
                options |= {"serpapi_base_url": url, "serpapi_api_key": "stand-in", "fetch_host": "127.0.0.1"}
            with Agent(model, home=HOME, max_steps=6, max_tokens=400, encoding=job.get("encoding"), **options) as agent:
                result = agent.ask(job["question"], files=[folder / job["attach"]] if "attach" in job else [])
            expected = job.get("expected") or figures[job["figure"]]
            said = fold(result.answer or "").replace(",", "")
            is_right = all(fold(str(part)) in said for part in (expected if isinstance(expected, list) else [expected]))
            steps = [(step.tool, *step.input.values()) for step in result.steps]
            print(
                "ok  " if is_right else "FAIL",
                job["kind"],
                job["question"],
                expected,
                repr(result.answer or result.error),
                steps,
                flush=True,
            )
            return is_right

        yield attempt


def main() -> None:
    with marker(sys.argv[1] if sys.argv[1:] else LOCAL_MODEL) as attempt:
        right = Counter(job["kind"] for job in CASES["job"] if attempt(job))
    print(f"{right.total()} of {len(CASES['job'])}: {dict(right)}")


if __name__ == "__main__":
    main()

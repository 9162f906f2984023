"""How soon the page shows a long conversation, and the first token of an answer. It needs `chromium` on PATH.

python -m benchmarks.page [--rounds N]
"""

import argparse
import sys
import tempfile
from statistics import median

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from playwright.sync_api import Page

from benchmarks.page_server import CHROMIUM, DictatedModel, Served, chromium, serving

MESSAGES = 1000
_ANSWER = (
    "The **rent** is reviewed each April, and these terms then apply:\n\n- notice is given in writing\n"
    "- the deposit is returned\n\n| Year | Rent |\n|---|--:|\n| 1 | 1,850 |\n| 2 | 1,920 |"
)
# A task that is queued in an animation frame runs once that frame has been painted.
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
_NOTE_OPENING = f"addEventListener('load', () => window.opened = {_PAINTED}.then(() => performance.now()))"
_NOTE_TOKEN = f"""() => {{ window.shown = new Promise(done => new MutationObserver(() => {{
    if (document.querySelector('.running .answer')?.textContent) done({_PAINTED}.then(() => Date.now()));
}}).observe(document.body, {{childList: true, subtree: true}})); }}"""


def opening_ms(page: Page, served: Served, session: str) -> float:
    """From the start of the navigation until the page, with its scripts run, has been painted."""
    page.goto(f"{served.url}/?c={session}")
    return float(page.evaluate("window.opened"))


def first_token_ms(page: Page, model: DictatedModel) -> float:
    """From the model's yielding it until it has been painted."""
    page.evaluate(_NOTE_TOKEN)
    page.fill("#question", "And after that?")
    page.keyboard.press("Enter")
    page.wait_for_selector(".running")
    page.wait_for_timeout(500)
    model.pieces.put("Then")
    shown_at = page.evaluate("window.shown")
    model.pieces.put(None)
    page.wait_for_selector(".running", state="detached")
    return float(shown_at - 1000 * model.given_at[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, metavar="N")
    rounds, model = parser.parse_args().rounds, DictatedModel()
    if not CHROMIUM:
        sys.exit("There is no chromium on PATH.")
    with tempfile.TemporaryDirectory() as home, serving(model, home=home) as served, chromium() as browser:
        messages: list[BaseMessage] = []
        for number in range(MESSAGES // 2):
            messages += [HumanMessage(f"What does clause {number} say about the rent?"), AIMessage(_ANSWER)]
        served.chats.store.sessions.add("long", messages)
        page = browser.new_page()
        page.add_init_script(_NOTE_OPENING)
        page.goto(served.entrance("long"))
        # They take turns, so that a slow moment hits them alike.
        pairs = [(opening_ms(page, served, "empty"), opening_ms(page, served, "long")) for _ in range(rounds)]
        empty, long = (median(times) for times in zip(*pairs, strict=True))
        print(f"Opening, median: empty {empty:.0f} ms, {MESSAGES:,} messages {long:.0f} ms, {long / empty:.2f} times")
        delays = [first_token_ms(page, model) for _ in range(rounds)]
        print(f"First token, in the long conversation: median {median(delays):.0f} ms, slowest {max(delays):.0f} ms")


if __name__ == "__main__":
    main()

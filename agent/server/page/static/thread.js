// The turns on the screen: showing newer and earlier ones, and keeping the end in view.

import { morph } from "./morph.js";
import { announce, byId, parsed } from "./page.js";
import { address, request } from "./server.js";

const [turns, scroller] = [byId("turns"), byId("scroller")];
let followsTheEnd = true;

export const lastTurn = () => turns.lastElementChild;
export const lastRun = () => lastTurn()?.dataset.run ?? "";
export const isRunning = () => Boolean(lastTurn()?.classList.contains("running"));

/** `goesOn`: they start with the last one that is shown. Otherwise they take the place of all. */
export function showTurns(html, goesOn) {
  const fresh = [...parsed(html).children];
  const hadFocus = turns.contains(document.activeElement) || document.activeElement === byId("stop");
  if (goesOn) morph(lastTurn(), fresh.shift());
  else turns.replaceChildren();
  turns.append(...fresh);
  offerEarlier();
  if (hadFocus && (document.activeElement === document.body || !document.activeElement.checkVisibility())) {
    byId("question").focus();
  }
  const said = lastTurn()?.querySelectorAll(".answer:not(.draft), [data-say]") ?? [];
  announce([...said].map((part) => part.textContent.trim()).join(" "));
}

export function followTheEnd() {
  followsTheEnd = true;
  scroller.scrollTop = scroller.scrollHeight;
}

function offerEarlier() {
  byId("earlier").hidden = !(turns.firstElementChild?.dataset.position > 1);
}

async function showEarlier() {
  const first = turns.firstElementChild;
  const html = await request(address("/earlier", { before: first.dataset.position }));
  if (first !== turns.firstElementChild) return;
  const top = first.getBoundingClientRect().top;
  turns.prepend(...parsed(html).children);
  offerEarlier();
  scroller.scrollTop += first.getBoundingClientRect().top - top;
}

let lastTop = 0;
scroller.addEventListener("scroll", () => {
  const isAtTheEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  if (isAtTheEnd || scroller.scrollTop < lastTop) followsTheEnd = isAtTheEnd;
  lastTop = scroller.scrollTop;
});
scroller.addEventListener("click", (event) => {
  if (event.target.closest("summary, [data-panel], #earlier")) followsTheEnd = false; // or it would slide away
});
const resizing = new ResizeObserver(() => followsTheEnd && lastTurn() && followTheEnd());
resizing.observe(turns);
resizing.observe(scroller);
offerEarlier();

export const actions = { earlier: showEarlier };

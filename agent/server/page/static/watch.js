// Asking the server what is new. During a run it answers at each change. Otherwise we ask now and then,
// which holds no connection open, and brings in turns from another tab or the terminal.

import { byId, words } from "./page.js";
import { address, request, Unreachable } from "./server.js";
import { refreshChats } from "./sidebar.js";
import { isRunning, lastRun, showTurns } from "./thread.js";

const [BETWEEN_DRAWINGS_MS, WHEN_IDLE_MS, WHEN_HIDDEN_MS] = [25, 1500, 15000];
const SILENT_MS = 30000; // a connection can be dropped without a word, as when a laptop sleeps
let stamp = document.body.dataset.stamp;
let isDue = false;
let wake = () => {};

export function lookNow() {
  isDue = true;
  wake();
}

export async function watch() {
  document.addEventListener("visibilitychange", lookNow);
  let isBusy = isRunning();
  for (;;) {
    if (!isDue) await pause(document.hidden ? WHEN_HIDDEN_MS : isBusy ? BETWEEN_DRAWINGS_MS : WHEN_IDLE_MS);
    isDue = false;
    try {
      isBusy = await look();
      showOffline("");
    } catch (error) {
      isBusy = false;
      showOffline(error instanceof Unreachable ? words.offline : error.message);
    }
  }
}

async function look() {
  const last = lastRun();
  const news = JSON.parse(await request(address("/news", { last, stamp }), { signal: AbortSignal.timeout(SILENT_MS) }));
  if (news.moved) location.replace(news.moved);
  if ("turns" in news) {
    showTurns(news.turns, news.goes_on);
    if (news.title) {
      byId("title").textContent = news.title;
      document.title = `${news.title} · agent`;
    }
    if (last !== lastRun()) refreshChats();
  }
  stamp = news.stamp;
  return news.running;
}

function showOffline(text) {
  if (byId("offline").textContent !== text) Object.assign(byId("offline"), { textContent: text, hidden: !text });
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, milliseconds);
  });
}

// What can be done to a turn.

import { ask } from "./composer.js";
import { announce, words } from "./page.js";
import { address, post } from "./server.js";
import { lastRun } from "./thread.js";
import { lookNow } from "./watch.js";

const tell = (path, body) => post(address(path), body).finally(lookNow);

function decide(button, approved) {
  const card = button.closest(".approval");
  return tell("/decide", { request: card.dataset.request, approved, reason: card.querySelector("input").value });
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.text);
  } catch {
    throw new Error(words.uncopied);
  }
  const label = button.querySelector("span");
  const usual = label.textContent;
  if (usual === words.copied) return;
  announce((label.textContent = words.copied));
  setTimeout(() => (label.textContent = usual), 1500);
}

export const actions = {
  stop: () => tell("/stop"),
  resume: () => tell("/resume", { last: lastRun() }),
  again: () => ask({ in_place: true }),
  approve: (button) => decide(button, true),
  refuse: (button) => decide(button, false),
  copy,
};

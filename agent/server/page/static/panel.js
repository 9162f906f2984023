// The panel beside the chat, which shows a source, a file or the remembered facts.

import { byId, element, parsed, words } from "./page.js";
import { post, request } from "./server.js";

const panel = byId("panel");
let opener = null;
let wanted = null; // the link last clicked, since replies can overtake each other

export async function openPanel(link) {
  const isInside = panel.contains(link);
  if (!isInside) {
    opener = link;
    panel.replaceChildren(Object.assign(element("p", words.opening), { className: "working" }));
    panel.hidden = false;
  }
  wanted = link;
  try {
    const html = await request(link.href);
    if (wanted !== link) return;
    show(html);
    if (isInside) panel.querySelector(`[rel="${link.rel}"]`)?.focus({ preventScroll: true });
    else link.scrollIntoView({ block: "nearest" });
  } catch (error) {
    if (wanted === link) closePanel();
    throw error;
  }
}

function show(html) {
  panel.replaceChildren(parsed(html));
  byId("panel-title").focus();
  panel.querySelector(".marked")?.scrollIntoView({ block: "center" });
}

function closePanel() {
  [panel.hidden, wanted] = [true, null];
  panel.replaceChildren();
  (opener?.isConnected && opener.checkVisibility() ? opener : byId("question")).focus();
}

document.addEventListener("keydown", (event) => {
  const isTaken = event.isComposing || document.querySelector("dialog[open]");
  if (event.key === "Escape" && !panel.hidden && !isTaken) closePanel();
});

export const actions = {
  "close-panel": closePanel,
  async "remove-fact"(button) {
    show(await post(`/facts/remove?number=${button.dataset.number}`));
  },
};

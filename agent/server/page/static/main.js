// Each module offers actions by name, and a button names its own in data-action.

import { actions as composer } from "./composer.js";
import { clearProblems, showProblem } from "./page.js";
import { actions as panel, openPanel } from "./panel.js";
import { actions as sidebar } from "./sidebar.js";
import { actions as thread } from "./thread.js";
import { actions as turn } from "./turn.js";
import { actions as uploads } from "./uploads.js";
import { watch } from "./watch.js";

const actions = { ...composer, ...panel, ...sidebar, ...thread, ...turn, ...uploads, dismiss: clearProblems };
const atWork = new WeakSet(); // so that a double click does a thing once

document.addEventListener("click", async (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (event.target.closest("summary")?.parentElement !== menu) menu.open = false;
  }
  const control = event.target.closest("[data-action], [data-panel]");
  if (!control) return;
  event.preventDefault();
  if (atWork.has(control)) return;
  atWork.add(control);
  try {
    await (actions[control.dataset.action] ?? openPanel)(control);
  } catch (error) {
    clearProblems();
    showProblem(error.message);
  } finally {
    atWork.delete(control);
  }
});

watch();

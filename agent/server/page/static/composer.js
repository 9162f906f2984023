// The box for the question. What is typed there is only ever cleared once the server has taken it.

import { assistant, byId, clearProblems, showProblem } from "./page.js";
import { address, post } from "./server.js";
import { followTheEnd, lastRun, lastTurn } from "./thread.js";
import { forgetUploads, uploadsWhenRead } from "./uploads.js";
import { lookNow } from "./watch.js";

const box = byId("question");
let editing = null; // the run whose question is in the box
let isSending = false;

const draftKey = () => editing ?? "draft"; // under which the tab keeps the text through a reload

function write(text) {
  box.value = text;
  keep();
}

function keep() {
  sessionStorage[draftKey()] = box.value;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

function setEditing(run, text) {
  if (editing) sessionStorage.removeItem(editing);
  editing = run;
  byId("editing").hidden = !run;
  write(text ?? sessionStorage[draftKey()] ?? "");
  box.focus();
}

export async function ask(asking) {
  try {
    await post(address("/ask"), { last: lastRun(), assistant, ...asking });
    followTheEnd();
  } finally {
    lookNow();
  }
}

async function send() {
  const uploads = await uploadsWhenRead();
  const question = box.value;
  if (!uploads || !(question.trim() || uploads.length)) return;
  const [replaced, isGone] = [editing, editing && editing !== lastRun()];
  if (isGone) setEditing(null, question); // the server refuses it now, and then it can be sent as a new question
  await ask({ question: question.trim(), uploads, ...(replaced && { in_place: true, last: replaced }) });
  forgetUploads(uploads);
  if (editing) setEditing(null);
  else if (box.value.startsWith(question)) write(box.value.slice(question.length));
}

box.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  clearProblems();
  await send().catch((error) => showProblem(error.message));
  isSending = false;
});
box.addEventListener("keydown", (event) => {
  // Safari ends the composition before the Enter that confirms it, and marks that key only by 229.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    box.form.requestSubmit();
  } else if (event.key === "Escape" && editing) {
    setEditing(null);
  }
});
box.addEventListener("input", keep);
setEditing(lastRun() in sessionStorage ? lastRun() : null, box.value || undefined);

export const actions = {
  edit: () => setEditing(lastRun(), lastTurn().querySelector(".question").textContent),
  "cancel-edit": () => setEditing(null),
  example(button) {
    write(button.dataset.text);
    box.focus();
  },
};

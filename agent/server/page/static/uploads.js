// Files that are dropped, pasted or picked. The server reads each at once, and says what it understood.

import { announce, assistant, byId, clearProblems, element, parsed, showProblem, words } from "./page.js";
import { address, post, request } from "./server.js";

const LARGEST_BYTES = 100 * 2 ** 20;
const ENCODINGS = ["Shift_JIS", "EUC-JP", "ISO-2022-JP", "UTF-16", "Windows-1252"];
const [list, picker] = [byId("uploads"), byId("picker")];
const reading = new Set();

/** The keys of the files to send, or null if one that was still being read has been refused. */
export async function uploadsWhenRead() {
  const outcomes = await Promise.all(reading);
  return outcomes.every(Boolean) ? [...list.querySelectorAll("[data-key]")].map((item) => item.dataset.key) : null;
}

export function forgetUploads(keys) {
  for (const item of [...list.children]) if (keys.includes(item.dataset.key)) item.remove();
}

function attach(files) {
  clearProblems();
  for (const file of files) startReading(file);
}

function startReading(file, encoding) {
  const outcome = upload(file, encoding).finally(() => reading.delete(outcome));
  reading.add(outcome);
  byId("question").focus();
}

async function upload(file, encoding) {
  const item = list.appendChild(element("li", `${file.name} · ${words.reading}`));
  item.className = "working";
  item.scrollIntoView({ block: "nearest" });
  try {
    if (file.size > LARGEST_BYTES) throw new Error(words.large);
    const body = await file.arrayBuffer().catch(() => Promise.reject(new Error(words.unreadable)));
    const url = address("/upload", { name: file.name, assistant, ...(encoding && { encoding }) });
    const read = parsed(await request(url, { method: "POST", body })).firstElementChild;
    item.replaceWith(read);
    read.scrollIntoView({ block: "nearest" }); // with its remarks, which may not fit under the others'
    announce(read.textContent);
    return true;
  } catch (error) {
    item.remove();
    const problem = showProblem(`${words.refused_file.replace("{}", () => file.name)} ${error.message}`);
    if (error.cause === 415) offerEncodings(problem, file);
    return false;
  }
}

function offerEncodings(problem, file) {
  problem.append(element("br", ""));
  for (const encoding of ENCODINGS) {
    const button = problem.appendChild(Object.assign(element("button", encoding), { type: "button" }));
    button.addEventListener("click", () => {
      problem.remove(); // other files' stay
      if (!byId("problem").querySelector("p")) clearProblems();
      startReading(file, encoding);
    });
  }
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const showTarget = (isShown) => document.body.classList.toggle("dropping", isShown);

picker.addEventListener("change", () => {
  attach([...picker.files]);
  picker.value = "";
});
document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Word and Excel add a picture of the text that was copied. The text is what is meant.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach([...files]);
});
document.addEventListener("dragover", (event) => {
  if (showTarget(hasFiles(event))) event.preventDefault();
});
document.addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
document.addEventListener("drop", (event) => {
  showTarget(false);
  if (!hasFiles(event)) return;
  event.preventDefault();
  attach([...event.dataTransfer.files]);
});

export const actions = {
  pick: () => picker.click(),
  async "remove-upload"(button) {
    const item = button.closest("li");
    await post(address("/upload/remove", { key: item.dataset.key }));
    item.remove();
    byId("question").focus();
  },
};

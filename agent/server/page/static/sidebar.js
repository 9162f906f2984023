// The list of conversations, and renaming and deleting the open one.

import { morphChildren } from "./morph.js";
import { byId, parsed } from "./page.js";
import { address, post, request } from "./server.js";

const search = byId("search");
let typing;

/** A failure is left to the watcher, which says that the server is gone. */
export async function refreshChats() {
  const q = search.value;
  const html = await request(address("/chats", { q })).catch(() => null);
  if (html !== null && q === search.value) morphChildren(byId("chats"), parsed(html));
}

/** At a phone's width the list lies over the chat. */
function showMenu(isShown) {
  document.body.classList.toggle("with-menu", isShown);
  byId("menu").ariaExpanded = isShown;
}

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refreshChats, 200);
});
addEventListener("focus", refreshChats);
document.addEventListener("click", (event) => event.target.closest("#menu, #search") || showMenu(false));
byId("sidebar").addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !document.body.classList.contains("with-menu")) return;
  showMenu(false);
  byId("menu").focus();
});

for (const form of document.querySelectorAll("dialog form")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      const reply = await post(address(form.dataset.path), Object.fromEntries(new FormData(form)));
      location.replace(JSON.parse(reply));
    } catch (error) {
      Object.assign(form.querySelector(".note"), { textContent: error.message, hidden: false });
    }
  });
}

export const actions = {
  menu() {
    showMenu(!document.body.classList.contains("with-menu"));
    byId("sidebar").querySelector("a").focus();
  },
  open(button) {
    const dialog = byId(button.dataset.dialog);
    const name = dialog.querySelector("input");
    dialog.querySelector(".note").hidden = true;
    if (name) name.value = byId("title").textContent;
    dialog.showModal();
    name?.select();
  },
  "close-dialog": (button) => button.closest("dialog").close(),
};

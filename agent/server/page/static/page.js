// What every module needs of the page: its elements, its words, and ways to tell the person something.

export const byId = (id) => document.getElementById(id);
export const { chat, assistant } = document.body.dataset;
export const words = JSON.parse(document.body.dataset.words);

/** Only for what our server drew, which has escaped everyone else's text. */
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** For a screen reader. */
export function announce(text) {
  if (byId("announcer").textContent !== text) byId("announcer").textContent = text;
}

/** It stays beside any earlier ones until they are cleared. */
export function showProblem(text) {
  byId("problem").hidden = false;
  return byId("problem").firstElementChild.appendChild(element("p", text));
}

export function clearProblems() {
  byId("problem").hidden = true;
  byId("problem").firstElementChild.replaceChildren();
}

// Requests to our server. A failure is an Error whose message is for the person.

import { chat, words } from "./page.js";

export class Unreachable extends Error {}

export function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ c: chat, ...query })}`;
}

export async function request(url, options) {
  const response = await fetch(url, { cache: "no-store", ...options }).catch(() => {
    throw new Unreachable(words.unsent);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export function post(url, body = {}) {
  return request(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

export async function textOf(url) {
  return (await request(url)).text();
}

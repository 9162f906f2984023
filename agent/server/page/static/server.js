// Requests to our server. A failure is an Error whose message is for the person.

import { chat, words } from "./page.js";

export class Unreachable extends Error {}

export function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ c: chat, ...query })}`;
}

/** The reply's text. A refusal has its status as the error's cause. */
export async function request(url, options) {
  const lost = () => Promise.reject(new Unreachable(words.unsent));
  const response = await fetch(url, { cache: "no-store", ...options }).catch(lost);
  const text = await response.text().catch(lost);
  if (response.ok) return text;
  // With no policy, it is from a proxy, or from a server that is shutting down.
  if (!response.headers.has("Content-Security-Policy")) return lost();
  throw new Error(text, { cause: response.status });
}

export function post(url, body = {}) {
  return request(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

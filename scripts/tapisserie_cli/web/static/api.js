// Talks to the server, one request at a time, and shows what went wrong.

import { button, fill, html } from "./dom.js";
import { say, setting } from "./settings.js";

export const STALE = 409;
let queue = Promise.resolve();

async function send(path, body) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(
    `/api/${path}?language=${setting("language")}`,
    body ? post : {},
  ).catch(() => {
    throw new Error(say("offline"));
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) {
    throw Object.assign(new Error(say("refused", { reason: answer.error })), {
      status: response.status,
    });
  }
  return answer;
}

/** A GET, or with a body a POST. */
export function request(path, body) {
  const answer = queue.then(() => send(path, body));
  queue = answer.catch(() => {});
  return answer;
}

export function showTrouble(error, retry) {
  const banner = document.getElementById("trouble");
  fill(banner, html("p", {}, error.message), retry && button("", retry, say("retry")));
  banner.scrollIntoView({ block: "nearest" });
}

export const clearTrouble = () => fill(document.getElementById("trouble"));

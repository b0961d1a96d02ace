// Talks to the server, one request at a time, and shows what went wrong.

import { button, fill, html, keepFocus } from "./dom.js";
import { language, say } from "./settings.js";

export const STALE = 409;
export const VACANT = 424; // a saved game's policy is gone
let queue = Promise.resolve();

async function send(path, body, query) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const search = new URLSearchParams({ language: language(), ...query });
  const response = await fetch(`/api/${path}?${search}`, body ? post : {}).catch(() => {
    throw new Error(say("offline"));
  });
  const answer = await response.json().catch(() => ({ error: say("no_answer") }));
  if (!response.ok) {
    throw Object.assign(new Error(say("refused", { reason: answer.error })), {
      status: response.status,
      detail: answer.detail,
    });
  }
  return answer;
}

/** A GET, or with a body a POST. */
export function request(path, body, query) {
  const answer = queue.then(() => send(path, body, query));
  queue = answer.catch(() => {});
  return answer;
}

/** A game as a page that opens must see it: with its whole log, and on a shared screen no hand. */
export const openGame = (id) => request(`games/${id}`, null, { shown: "", log_from: 0 });

export function troubleText({ message, detail }) {
  const summary = html("summary", {}, say("detail"));
  return [
    html("p", { tabindex: "-1" }, message),
    detail && html("details", {}, summary, html("p", { lang: "en" }, detail)),
  ];
}

export function showTrouble(error, retry) {
  const onclick = () => {
    clearTrouble();
    retry();
  };
  fill(
    document.getElementById("trouble"),
    troubleText(error),
    retry && button(".steady", onclick, say("retry")),
  );
  keepFocus();
}

export function clearTrouble() {
  fill(document.getElementById("trouble"));
  keepFocus();
}

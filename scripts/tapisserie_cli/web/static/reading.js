// What there is to read: the rules, an episode's anecdote, and the log beside the notebook.

import { capitalised, glued, html, pawn, picture, showDialog } from "./dom.js";
import { say } from "./settings.js";

const QUIET_EVENTS = ["roll", "move"];

export function showRules(scene) {
  const legend = scene.legend.map(({ square, rule }) => {
    const { name, emblem } = scene.squares[square];
    return html(
      "li",
      {},
      picture(emblem),
      html("span.words", {}, html("b", {}, name), html("small", {}, capitalised(rule))),
    );
  });
  const [aim, ...steps] = scene.how_to_play;
  const paragraphs = [aim, scene.victory, ...steps, say("keyboard")].map((text) =>
    html("p", {}, text),
  );
  return showDialog(say("rules"), [paragraphs, html("ul.legend", {}, legend)], say("close"));
}

export function showAnecdote(scene, episode, news) {
  const { place, title, anecdote } = scene.episodes[episode];
  const story = html(
    "div.anecdote",
    {},
    picture(`episode-${episode}`),
    news && html("p.note", {}, news),
    html("p", {}, anecdote),
  );
  return showDialog(`${place} · ${title}`, story, say("close"));
}

export class Journal {
  constructor(scene) {
    this.scene = scene;
    this.lines = html("ol");
    this.shown = []; // for each line, its event's kind and seat, and its nodes
    this.log = html(
      "div.log.secret",
      { role: "log", tabindex: "0", "aria-label": say("log"), "aria-relevant": "additions" },
      this.lines,
    );
    this.notebook = html("div.notebook.secret", {
      role: "region",
      tabindex: "0",
      "aria-label": say("notebook"),
    });
    this.tabs = ["log", "notebook"].map((name) =>
      html(
        "button",
        { type: "button", id: `show-${name}`, onclick: () => this.#open(name) },
        say(name),
      ),
    );
    this.node = html(
      "section.panel.journal",
      {},
      html("div.tabs.steady", {}, this.tabs),
      this.log,
      this.notebook,
    );
    this.#open("log");
  }

  /** Lines stay where they are, so that the log does not jump and only new ones are read out. */
  show(events) {
    const { log, shown } = this;
    const isAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    const differing = shown.findIndex(
      ({ kind, seat }, index) => kind !== events[index]?.kind || seat !== events[index].seat,
    );
    if (differing >= 0) shown.splice(differing).forEach(({ node }) => node.remove());
    // Another person at the screen knows other cards.
    shown.forEach(({ words }, index) => {
      const text = glued(events[index].text);
      if (words.data !== text) words.data = text;
    });
    for (const event of events.slice(shown.length)) this.#add(event);
    if (isAtTheEnd) log.scrollTop = log.scrollHeight;
  }

  #add({ kind, seat, episode, text }) {
    const words = document.createTextNode(glued(text));
    const anecdote = kind === "lay" && html("i", {}, this.scene.episodes[episode].anecdote);
    const node = html(
      QUIET_EVENTS.includes(kind) ? "li.quiet" : "li",
      {},
      pawn(seat),
      html("span", {}, words, anecdote),
    );
    this.lines.append(node);
    this.shown.push({ kind, seat, words, node });
  }

  #open(name) {
    this.tabs.forEach((tab) => tab.setAttribute("aria-pressed", tab.id === `show-${name}`));
    this.log.classList.toggle("spoken", name !== "log"); // still heard while the notebook is open
    this.log.tabIndex = name === "log" ? 0 : -1;
    this.notebook.hidden = name !== "notebook";
    this.log.scrollTop = this.log.scrollHeight;
  }
}

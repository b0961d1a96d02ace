// What there is to read: the rules, an episode's anecdote, and the log beside the notebook.

import { capitalised, fill, html, pawn, picture, showDialog } from "./dom.js";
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
  const paragraphs = [...scene.how_to_play, say("keyboard")].map((text) => html("p", {}, text));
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
    this.log = html(
      "div.log",
      { role: "log", tabindex: "0", "aria-label": say("log") },
      this.lines,
    );
    this.notebook = html("div.notebook", {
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
      html("div.tabs", {}, this.tabs),
      this.log,
      this.notebook,
    );
    this.#open("log");
  }

  /** Lines already shown stay, so that a screen reader hears only the new ones. */
  show(state) {
    // Another person's log has other secrets in it: start afresh.
    const reader = this.scene.players[state.seat]?.policy ? null : state.seat;
    if (reader === this.reader) {
      this.lines.append(
        ...state.log.filter((line) => line.number > this.last).map((line) => this.#line(line)),
      );
    } else {
      this.reader = reader;
      this.lines = html(
        "ol",
        {},
        state.log.map((line) => this.#line(line)),
      );
      const fresh = fill(this.log.cloneNode(), this.lines); // a new live region is not read out
      this.log.replaceWith(fresh);
      this.log = fresh;
    }
    this.last = state.log.at(-1)?.number ?? -1;
    while (this.lines.children.length > state.log.length) this.lines.firstChild.remove();
    this.log.scrollTop = this.log.scrollHeight;
  }

  #line({ kind, seat, episode, text }) {
    const anecdote = kind === "lay" && html("i", {}, this.scene.episodes[episode].anecdote);
    return html(
      QUIET_EVENTS.includes(kind) ? "li.quiet" : "li",
      {},
      seat !== null && pawn(seat),
      html("span", {}, text, anecdote),
    );
  }

  #open(name) {
    this.tabs.forEach((tab) => tab.setAttribute("aria-pressed", tab.id === `show-${name}`));
    this.log.classList.toggle("spoken", name !== "log"); // still heard while the notebook is open
    this.log.tabIndex = name === "log" ? 0 : -1;
    this.notebook.hidden = name !== "notebook";
    this.log.scrollTop = this.log.scrollHeight;
  }
}

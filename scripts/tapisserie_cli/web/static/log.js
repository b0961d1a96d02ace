// The log. It shows its end, unless the person has scrolled back.

import { fill, glued, html, pawn } from "./dom.js";
import { say } from "./settings.js";

const QUIET_EVENTS = ["roll", "move"];

export class Log {
  #shown = []; // for each line, its event's kind and seat, and its nodes
  #isFollowing = true;
  #top = 0;

  constructor(scene) {
    this.scene = scene;
    this.lines = html("ol");
    const onscroll = () => this.#scrolled();
    const attributes = { role: "region", "aria-label": say("log"), onscroll };
    this.node = html("div.log", attributes, this.lines);
    // The newest lines, for a screen reader: it would not read a log whose page is closed.
    this.herald = html("div.spoken", { role: "log", "aria-label": say("question") });
    new ResizeObserver(() => this.follow()).observe(this.node);
  }

  /** Lines stay where they are, so that the log does not jump. */
  show(events, { isReadOut }) {
    const shown = this.#shown;
    const differing = shown.findIndex(
      ({ kind, seat }, index) => kind !== events[index]?.kind || seat !== events[index].seat,
    );
    if (differing >= 0) shown.splice(differing).forEach(({ node }) => node.remove());
    // Another person at the screen knows other cards.
    shown.forEach(({ words }, index) => {
      const text = glued(events[index].text);
      if (words.data !== text) words.data = text;
    });
    const news = events.slice(shown.length);
    fill(this.herald, isReadOut && shown.length > 0 && news.map(({ text }) => html("p", {}, text)));
    for (const event of news) this.#add(event);
    if (differing >= 0) this.#isFollowing = true;
  }

  goToTheEnd() {
    this.#isFollowing = true;
  }

  follow() {
    if (!this.#isFollowing) return;
    this.node.scrollTop = this.node.scrollHeight;
    this.#top = this.node.scrollTop;
  }

  /** The end also goes out of sight when the log shrinks, which is not the person's doing. */
  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.node;
    const isAtTheEnd = scrollHeight - scrollTop - clientHeight < 8;
    this.#isFollowing = isAtTheEnd || (this.#isFollowing && scrollTop >= this.#top);
  }

  #add({ kind, seat, episode, text, is_move, moves }) {
    const words = document.createTextNode(glued(text));
    const anecdote = kind === "lay" && html("i", {}, this.scene.episodes[episode].anecdote);
    const title = say("move_number", { number: moves });
    const node = html(
      QUIET_EVENTS.includes(kind) ? "li.quiet" : "li",
      {},
      pawn(seat),
      html("span", {}, words, anecdote),
      is_move && html("small", { title }, moves),
    );
    this.lines.append(node);
    this.#shown.push({ kind, seat, words, node });
  }
}

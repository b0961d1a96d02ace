// One game on the screen: sends moves, plays out what the server answers, and lets policies move.

import { clearTrouble, request, showTrouble, STALE } from "./api.js";
import { Board } from "./board.js";
import { decision, oddsList, squareChoices, withPercentages } from "./choices.js";
import { button, fill, html, refill } from "./dom.js";
import { hand, notebook, players, tapestry } from "./panels.js";
import { prompt } from "./prompt.js";
import { Journal, showAnecdote } from "./reading.js";
import { pause, say } from "./settings.js";

const THINKING_MS = 800;
const ODDS_MS = 1100;

export class Game {
  #isBusy = false;
  #isClosed = false;
  #isPaused = false;
  #hasUnreadSecret = true; // unknown after a reload, so never hide a hand unasked then
  #thought = null;

  constructor(main, scene, state) {
    Object.assign(this, { scene, state });
    this.isWatched = scene.players.every((player) => player.policy);
    this.board = new Board(scene, this.play);
    this.journal = new Journal(scene);
    this.parts = {
      tapestry: html("section.tapestry"),
      players: html("section.panel.players"),
      prompt: html("section.panel.prompt"),
      choices: html("div.choices"),
      odds: html("div"),
      hand: html("section.panel.hand", { tabindex: "0", "aria-label": say("hand") }),
    };
    const { parts } = this;
    this.decision = html(
      "section.panel.decision",
      {},
      this.isWatched && this.#watchControls(),
      parts.choices,
      parts.odds,
    );
    const mine = html("div.column.mine", {}, parts.prompt, this.decision, parts.hand);
    const shared = html("div.column.shared", {}, parts.players, this.journal.node);
    this.node = html("div.game", {}, mine, this.board.node, shared, parts.tapestry);
    fill(main, this.node);
    this.#draw();
    this.#goOn();
  }

  close() {
    this.#isClosed = true;
    document.querySelector("dialog")?.close();
  }

  play = (action) => this.#send("move", { action });

  #send = (verb, fields = {}) =>
    this.#whileBusy(async () => this.#playOut(await this.#post(verb, fields)));

  #post = (verb, fields) =>
    request(`games/${this.state.id}/${verb}`, { moves: this.state.moves, ...fields });

  #refresh = () =>
    this.#whileBusy(async () => this.#playOut(await request(`games/${this.state.id}`)));

  /** Runs one exchange with the server. Clicks that come meanwhile are dropped. */
  async #whileBusy(work) {
    if (this.#isBusy || this.#isClosed) return;
    let failure = null;
    this.#setBusy(true);
    clearTrouble();
    await work().catch((error) => (failure = error));
    this.#setBusy(false);
    if (this.#isClosed) return;
    if (!failure) this.#goOn();
    else if (failure.status === STALE)
      this.#refresh(); // another tab has played
    else showTrouble(failure, this.#refresh);
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.node.classList.toggle("busy", isBusy);
  }

  /** Takes the next step that needs no person: a policy's move, or hiding a hand. */
  async #goOn() {
    const { state } = this;
    if (state.next_person !== null && state.seat !== null && !this.#hasUnreadSecret)
      return this.#send("hide");
    if (!state.policy_to_act) return;
    await pause(THINKING_MS);
    if (state === this.state && !this.#isPaused) this.#send("advance");
  }

  async #playOut(next) {
    const before = this.state;
    const seen = before.log.at(-1)?.number ?? -1;
    const events =
      next.moves === before.moves + 1 ? next.log.filter((line) => line.number > seen) : [];
    if (next.seat !== before.seat || before.to_act === before.seat) this.#hasUnreadSecret = false;
    this.#hasUnreadSecret ||= events.some((line) => line.is_secret);
    this.#thought = next.thought;
    this.board.show(before, [], withPercentages(next.thought?.odds ?? []));
    if (next.thought) {
      this.#drawThought();
      await pause(ODDS_MS);
    }
    // On a phone, a choice in the list may be made with the board off the screen.
    if (before.choices.length) this.board.node.scrollIntoView({ block: "nearest" });
    for (const { kind, pawn, path } of events)
      if (path) await this.board.walk(pawn, path, kind !== "move");
    if (this.#isClosed) return;
    this.state = next;
    // A game that was also played elsewhere goes on in a new file.
    if (next.id !== before.id) history.replaceState(null, "", `#${next.id}`);
    this.#draw();
    const laid = events.find((line) => line.kind === "lay");
    if (laid && !this.isWatched) await showAnecdote(this.scene, laid.episode, laid.text);
    this.#guideFocus();
  }

  #draw() {
    const { scene, state, parts } = this;
    this.node.dataset.moves = state.moves;
    this.node.dataset.phase = state.phase;
    this.board.show(state, squareChoices(scene, state), []);
    const choices = decision(scene, state, {
      play: this.play,
      point: (square) => this.board.point(square),
    });
    fill(parts.prompt, prompt(scene, state, this.#send));
    fill(parts.choices, choices);
    fill(parts.odds, choices && button(".hint", this.#hint, say("hint")));
    this.#drawThought();
    this.decision.hidden = !choices && !(this.isWatched && state.phase !== "over");
    refill(parts.hand, hand(scene, state));
    refill(parts.players, players(scene, state));
    refill(parts.tapestry, tapestry(scene, state));
    refill(this.journal.notebook, notebook(scene, state));
    this.journal.show(state);
  }

  #drawThought() {
    if (!this.#thought) return;
    const { seat, action, odds } = this.#thought;
    fill(
      this.parts.odds,
      oddsList(say("odds_of", { name: this.scene.players[seat].name }), odds, { chosen: action }),
    );
  }

  /** Redrawing drops the focus. Put it on the question, where a screen reader then starts. */
  #guideFocus() {
    if (this.state.policy_to_act || this.#isClosed) return;
    const isLost =
      document.activeElement === document.body || this.board.node.contains(document.activeElement);
    if (isLost) this.parts.prompt.querySelector("h2").focus({ preventScroll: true });
    // On a phone, what is to be clicked next may be off the screen.
    const isOnBoard = this.state.choices.some((choice) => "square" in choice);
    const target = isOnBoard || !this.state.choices.length ? this.parts.prompt : this.decision;
    target.scrollIntoView({ block: "nearest" });
  }

  #hint = () =>
    this.#whileBusy(async () => {
      const { odds } = await this.#post("hint");
      const choices = squareChoices(this.scene, this.state);
      this.board.show(this.state, choices, withPercentages(odds));
      fill(this.parts.odds, oddsList(say("hint_title"), odds, { play: this.play, choices }));
      this.parts.odds.querySelector("h3").focus();
      this.parts.odds.scrollIntoView({ block: "nearest" });
    });

  #watchControls() {
    const step = button(".step", () => this.#send("advance"), say("step"));
    const toggle = button(
      ".pause",
      () => {
        this.#isPaused = !this.#isPaused;
        toggle.textContent = say(this.#isPaused ? "resume" : "pause");
        step.disabled = !this.#isPaused;
        this.#goOn();
      },
      say("pause"),
    );
    step.disabled = true;
    return html("div.actions", {}, toggle, step);
  }
}

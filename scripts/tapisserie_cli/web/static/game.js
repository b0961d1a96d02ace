// One game on the screen: sends moves, plays out what the server answers, and lets policies move.

import { clearTrouble, openGame, request, showTrouble, STALE } from "./api.js";
import { controlsChanged } from "./input.js";
import { showAnecdote } from "./reading.js";
import { Review } from "./review.js";
import { choose, pause, setting } from "./settings.js";
import { Table } from "./table.js";

const THINKING_MS = 800;
const FORCED_MS = 1200;
const ODDS_MS = 1100;

export class Game {
  #isBusy = false;
  #isClosed = false;
  #mustHide = false;
  #secret = null; // a card just drawn or lost, which its owner reads before the hand is hidden
  #steps = 0; // of "One move", not played yet

  constructor(main, scene, state) {
    Object.assign(this, { scene, state });
    const people = scene.players.filter((player) => !player.policy).length;
    this.isWatched = people === 0;
    this.isShared = people > 1;
    this.table = new Table(main, scene, this);
    this.table.draw(state);
    this.#goOn();
  }

  close() {
    this.#isClosed = true;
    document.querySelector("dialog")?.close();
  }

  get isPaused() {
    return this.isWatched && setting("watching") === "paused";
  }

  play = (action) => this.#send("move", { action });

  reveal = () => this.#send("reveal");

  takeBack = () => this.#send("take_back");

  /** The cards go out of sight at once, even while a pawn is walking. */
  hide = () => {
    if (!this.isShared || this.state.seat === null) return;
    this.#mustHide = true;
    this.table.cover();
    this.#goOn();
  };

  togglePause = () => {
    choose("watching", this.isPaused ? "running" : "paused");
    this.#steps = 0;
    this.#goOn();
  };

  step = () => {
    this.#steps++;
    this.#goOn();
  };

  hint = () => this.#whileBusy(async () => this.table.showHint(await this.#post("hint")));

  review = () => new Review(this.table, (seat) => this.#post("review", { seat }));

  again = (harder) =>
    this.#whileBusy(async () => {
      location.hash = (await request(`games/${this.state.id}/again`, { harder })).id;
    });

  #send = (verb, fields = {}) =>
    this.#whileBusy(async () => this.#playOut(await this.#post(verb, fields)));

  /** The log is asked for whole where its secrets change hands, or its end is undone. */
  async #post(verb, fields) {
    const { id, moves, take_backs, seat, log } = this.state;
    const kept = this.isShared || verb === "take_back" ? [] : log;
    const query = { take_backs, shown: seat ?? "", log_from: kept.length };
    const answer = await request(`games/${id}/${verb}`, { moves, ...fields }, query);
    return answer.log ? { ...answer, log: [...kept, ...answer.log] } : answer;
  }

  #refresh = () => this.#whileBusy(async () => this.#playOut(await openGame(this.state.id)));

  /** Runs one exchange with the server. Moves that are clicked meanwhile are dropped. */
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
      this.#refresh(); // it was played elsewhere
    else showTrouble(failure, this.#refresh);
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.table.node.classList.toggle("busy", isBusy);
  }

  /** Takes the next step that needs no person: hiding a hand, a policy's move or a forced one. */
  async #goOn() {
    const { state } = this;
    if (this.#isBusy) return;
    const isHandUp = this.isShared && state.seat !== null;
    const isTurnOver = isHandUp && state.seat !== state.to_act;
    if (isHandUp && (this.#mustHide || (isTurnOver && !this.#secret))) return this.#send("hide");
    if (isTurnOver) return;
    if (state.policy_to_act && this.#steps) {
      this.#steps--;
      return this.#send("advance");
    }
    const isForced = state.choices.length === 1 && setting("forced") === "auto";
    if (!state.policy_to_act && !isForced) return;
    await pause(isForced ? FORCED_MS : THINKING_MS);
    if (state !== this.state || this.isPaused) return;
    if (isForced) this.play(state.choices[0].action);
    else this.#send("advance");
  }

  async #playOut(next) {
    const before = this.state;
    const isNextMove = next.moves === before.moves + 1 && next.take_backs === before.take_backs;
    const events = isNextMove ? next.log.slice(before.log.length) : [];
    this.table.startMove(next.thought);
    if (next.thought) await pause(ODDS_MS);
    for (const { kind, pawn, path } of events)
      if (path) await this.table.board.walk(pawn, path, kind !== "move");
    if (this.#isClosed) return;
    this.state = next;
    // A game that was also played elsewhere goes on in a new file.
    if (next.id !== before.id) history.replaceState(null, "", `#${next.id}`);
    const laid = !this.isWatched && events.find((line) => line.kind === "lay");
    // Everybody leans over to read an anecdote.
    if (this.isShared && (laid || this.#mustHide) && next.seat !== null)
      this.state = await this.#post("hide");
    this.#mustHide = false;
    this.#secret = this.state.seat !== null && events.findLast((line) => line.is_secret)?.text;
    this.table.draw(this.state, this.isShared && this.#secret);
    if (!this.isWatched || this.state.verdict) controlsChanged();
    if (laid) await showAnecdote(this.scene, laid.episode, laid.text);
    this.table.keepFocus();
  }
}

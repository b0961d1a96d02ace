// One game on the screen: sends moves, plays out what the server answers, and lets policies move.
// Whatever changes goes through `#show`, which has the whole table drawn from one `screen`.

import { clearTrouble, openGame, request, showTrouble, STALE } from "./api.js";
import { closeDialogs, dialogsClosed, isConfirmed } from "./dialog.js";
import { controlsChanged, isByTouch } from "./input.js";
import { showAnecdote } from "./reading.js";
import { AT_REST, faceDown, newScreen } from "./screen.js";
import { choose, pause, say, setting } from "./settings.js";
import { Table } from "./table.js";

const THINKING_MS = 800;
const FORCED_MS = 1200;
const ODDS_MS = 1100;

export class Game {
  #screen;
  #isClosed = false;
  #mustHide = false; // the hand is down here, and the server has not been told
  #steps = 0; // of "One move", not played yet

  constructor(main, scene, state) {
    const seats = [...scene.players.keys()];
    const people = seats.filter((seat) => !scene.players[seat].policy);
    this.scene = scene;
    this.isWatched = people.length === 0;
    this.isShared = people.length > 1;
    this.reviewedSeats = this.isWatched ? seats : people;
    this.table = new Table(main, scene, this);
    this.#show(newScreen(state));
    this.#goOn();
  }

  close() {
    this.#isClosed = true;
    this.table.close();
    closeDialogs();
  }

  get isPaused() {
    return this.isWatched && setting("watching") === "paused";
  }

  play = (action) => {
    const page = this.table.isCompact ? null : this.#screen.page;
    if (this.#screen.work) return;
    this.#show({ pointed: null, page }, ".prompt h2");
    this.#send("move", { action });
  };

  point = (square) =>
    square !== this.#screen.pointed && this.#show({ pointed: square, isSure: false });

  /** A finger cannot hover: its first tap tells what a square does, and its second plays. */
  chooseSquare = (square) => {
    const { state, pointed, isSure } = this.#screen;
    const choice = state.choices.find((each) => each.square === square);
    if (choice && (!isByTouch() || (isSure && pointed === square))) this.play(choice.action);
    else this.#show({ pointed: square, isSure: Boolean(choice) });
  };

  /** With one player to ask, the card is enough. `null` goes back to the cards. */
  chooseCard = (card) => {
    const asks = this.#screen.state.choices.filter((choice) => choice.card === card);
    if (asks.length === 1) return this.play(asks[0].action);
    this.#offer({ card }, card === null ? `[data-card="${this.#screen.card}"]` : ".whom");
  };

  openPage = (page) => this.#show({ page });

  reveal = () => this.#send("reveal");

  takeBack = async () => {
    const isWon = this.#screen.state.winner !== null;
    if (isWon && !(await isConfirmed(say("reopen"), null, say("keep"), say("take_back")))) return;
    this.closeAdvice();
    this.#send("take_back");
  };

  /** The cards go out of sight at once, even while a pawn is walking. */
  hide = () => {
    const { state, isMoving } = this.#screen;
    if (!this.isShared || state.seat === null) return;
    this.#mustHide = true;
    this.#offer({ ...AT_REST, isMoving, state: faceDown(this.scene, state) });
    this.#goOn();
  };

  togglePause = () => {
    choose("watching", this.isPaused ? "running" : "paused");
    this.#steps = 0;
    this.#show({});
    this.#goOn();
  };

  step = () => {
    this.#steps++;
    this.#goOn();
  };

  hint = () =>
    this.#exchange("hint", async () => {
      const { state } = this.#screen;
      const hint = await this.#post("hint");
      if (state === this.#screen.state) this.#offer({ hint, card: null }, ".odds h3");
    });

  /** It takes many requests, and stops as soon as something else is on the screen. */
  review = async (seat) => {
    let review = { seat };
    const isWanted = () => review === this.#screen.review && !this.#isClosed;
    clearTrouble();
    this.#show({ review });
    try {
      while (!review.mistakes) {
        const found = await this.#post("review", { seat });
        if (!isWanted()) return;
        review = { seat, shown: 0, ...found };
        if (review.mistakes) this.#offer({ review }, ".review-title");
        else this.#show({ review });
      }
    } catch (error) {
      if (!isWanted()) return;
      this.closeAdvice();
      this.#fail(error, () => this.review(seat));
    }
  };

  showMistake = (shown) => this.#show({ review: { ...this.#screen.review, shown } });

  closeAdvice = () => this.#offer({ hint: null, review: null });

  again = (harder) =>
    this.#exchange("again", async () => {
      location.hash = (await request(`games/${this.#screen.state.id}/again`, { harder })).id;
    });

  /** `focused` selects what is to have the focus afterwards. */
  #show(changes, focused) {
    this.#screen = { ...this.#screen, ...changes };
    if (!this.#isClosed) this.table.draw(this.#screen, focused);
  }

  /** The same, for a change that brings new controls. */
  #offer(changes, focused) {
    this.#show(changes, focused);
    controlsChanged();
  }

  #send = (verb, fields = {}) =>
    this.#exchange(verb, async () => this.#playOut(await this.#post(verb, fields), verb));

  /** The log is asked for whole where its secrets change hands, or its end is undone. */
  async #post(verb, fields) {
    const { id, moves, take_backs, seat, log } = this.#screen.state;
    const kept = this.isShared || verb === "take_back" ? [] : log;
    const query = { take_backs, shown: seat ?? "", log_from: kept.length };
    const answer = await request(`games/${id}/${verb}`, { moves, ...fields }, query);
    return answer.log ? { ...answer, log: [...kept, ...answer.log] } : answer;
  }

  #refresh = () =>
    this.#exchange("refresh", async () => this.#playOut(await openGame(this.#screen.state.id)));

  /** Runs one exchange with the server. Moves that are clicked meanwhile are dropped. */
  async #exchange(work, run) {
    if (this.#screen.work || this.#isClosed) return;
    let failure = null;
    clearTrouble();
    this.#show({ work, notice: null });
    await run().catch((error) => (failure = error));
    this.#show({ work: null });
    if (this.#isClosed) return;
    if (failure) this.#fail(failure, this.#refresh);
    else this.#goOn();
  }

  #fail(error, retry) {
    if (error.status === STALE)
      this.#refresh(); // it was played elsewhere
    else showTrouble(error, retry);
  }

  /** Takes the next step that needs no person: hiding a hand, a policy's move or a forced one. */
  async #goOn() {
    const { state, work, secret } = this.#screen;
    if (work) return;
    if (this.#mustHide) {
      this.#mustHide = false;
      return this.#send("hide");
    }
    if (secret && state.seat !== state.to_act) return;
    if (state.policy_to_act && this.#steps) {
      this.#steps--;
      return this.#send("advance");
    }
    const isForced = state.choices.length === 1 && setting("forced") === "auto";
    if (!state.policy_to_act && !isForced) return;
    await pause(isForced ? FORCED_MS : THINKING_MS);
    await dialogsClosed();
    if (state !== this.#screen.state || this.isPaused) return;
    if (isForced) this.#send("move", { action: state.choices[0].action });
    else this.#send("advance");
  }

  async #playOut(next, verb) {
    const before = this.#screen.state;
    const isNextMove = next.moves === before.moves + 1 && next.take_backs === before.take_backs;
    const events = isNextMove ? next.log.slice(before.log.length) : [];
    if (isNextMove) this.#show({ isMoving: true, thought: next.thought ?? null });
    if (next.thought) await pause(ODDS_MS);
    for (const { kind, pawn, path } of events)
      if (path) await this.table.board.walk(pawn, path, kind !== "move");
    if (this.#isClosed) return;
    // A game that was also played elsewhere goes on in a new file.
    if (next.id !== before.id) history.replaceState(null, "", `#${next.id}`);
    const laid = !this.isWatched && events.find((line) => line.kind === "lay");
    const isHandUp = this.isShared && next.seat !== null;
    const secret = isHandUp && events.findLast((line) => line.is_secret)?.text;
    // Everybody leans over to read an anecdote.
    const isDone = Boolean(laid) || (next.seat !== next.to_act && !secret);
    this.#mustHide = isHandUp && (this.#mustHide || isDone);
    this.#show({
      ...AT_REST,
      ...(this.#mustHide ? { state: faceDown(this.scene, next) } : { state: next, secret }),
      notice: verb === "take_back" ? say("taken_back") : null,
    });
    if (!this.isWatched || next.verdict) controlsChanged();
    if (laid) await showAnecdote(this.scene, laid.episode, laid.text);
  }
}

// One game on the screen: sends moves, plays out what the server answers, and lets policies move.
// Whatever changes goes through `#show`, which has the whole table drawn from one `screen`.

import { clearTrouble, openGame, request, showTrouble, STALE } from "./api.js";
import { dialogsClosed, openDialog } from "./dialog.js";
import { controlsChanged, isByTouch, previewChanged } from "./input.js";
import { phone } from "./layouts.js";
import { closed, closeOpened, isAnythingOpen, opened } from "./opened.js";
import { showAnecdote } from "./reading.js";
import { AT_REST, faceDown, newScreen, NOTHING_OPEN } from "./screen.js";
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

  constructor(main, scene, state, showMenu) {
    const seats = [...scene.players.keys()];
    const people = seats.filter((seat) => !scene.players[seat].policy);
    Object.assign(this, { scene, showMenu });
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
  }

  get isPaused() {
    return this.isWatched && setting("watching") === "paused";
  }

  point = (square) => square !== this.#screen.pointed && this.#show({ pointed: square });

  /** On a desk, a mouse or the keyboard has pointed first, and so plays at once. */
  choose = (action) => (phone.matches || isByTouch() ? this.pick(action) : this.#play(action));

  chooseSquare = (square) => {
    const choice = this.#screen.state.choices.find((each) => each.square === square);
    if (choice) this.choose(choice.action);
    else if (phone.matches) this.#preview({ square });
    else this.#show({ pointed: square, picked: null });
  };

  /** The players to ask for this card. `null` goes back to the cards. */
  chooseCard = (card) =>
    this.#offer(
      { card, picked: null },
      card === null ? `[data-card="${this.#screen.card}"]` : ".whom",
    );

  /** Previews a move, which only `confirm` then plays. */
  pick = (action) => {
    const { square } = this.#screen.state.choices.find((choice) => choice.action === action);
    this.#preview({ action, square });
  };

  offerTakeBack = () => {
    if (this.#screen.work) return;
    this.#offer({ ...NOTHING_OPEN, picked: { isTakeBack: true } }, "#confirm");
  };

  confirm = () => {
    const { picked, work } = this.#screen;
    if (work) return;
    if (!picked.isTakeBack) return this.#play(picked.action);
    this.#offer({ picked: null });
    this.#send("take_back");
  };

  cancel = () => this.#offer({ picked: null, pointed: null });

  backOut = () => (this.#screen.picked ? this.cancel() : closeOpened());

  togglePage = (page) => {
    if (page === this.#screen.page) return this.closeAll();
    this.#offer({ ...NOTHING_OPEN, picked: null, page }, `[data-page=${page}] h2`);
  };

  showTab = (tab) => this.#show({ tab });

  closeAll = () => {
    this.#offer(NOTHING_OPEN);
    this.#goOn();
  };

  reveal = () => {
    this.#show({ notice: null });
    this.#send("reveal");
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
    this.#show({ page: null, notice: null });
    this.#goOn();
  };

  step = () => {
    this.#steps++;
    this.#show({ page: null, notice: null });
    this.#goOn();
  };

  hint = () =>
    this.#exchange("hint", async () => {
      const { state } = this.#screen;
      this.#show({ page: null, notice: null });
      const hint = await this.#post("hint");
      const isWanted = state === this.#screen.state && !isAnythingOpen();
      if (isWanted) this.#offer({ hint, card: null }, ".decision .heading h3");
    });

  /** It takes many requests, and stops as soon as something else is on the screen. */
  review = async (seat) => {
    let review = { seat };
    const isWanted = () => review === this.#screen.review && !this.#isClosed;
    clearTrouble();
    this.#offer({ ...NOTHING_OPEN, review });
    try {
      while (!review.mistakes) {
        const found = await this.#post("review", { seat });
        if (!isWanted()) return;
        review = { seat, shown: 0, ...found };
        if (review.mistakes) this.#offer({ review }, ".finding");
        else this.#show({ review });
      }
    } catch (error) {
      if (!isWanted()) return;
      this.closeAll();
      this.#fail(error, () => this.review(seat));
    }
  };

  showMistake = (shown) =>
    this.#show({ review: { ...this.#screen.review, shown }, picked: null });

  again = (harder) =>
    this.#exchange("again", async () => {
      location.hash = (await request(`games/${this.#screen.state.id}/again`, { harder })).id;
    });

  #preview(picked) {
    if (this.#screen.work) return;
    previewChanged();
    this.#show({ picked, page: null }, "action" in picked && "#confirm");
  }

  #play(action) {
    if (this.#screen.work) return;
    this.#offer({ picked: null, pointed: null, notice: null }, ".prompt h2");
    this.#send("move", { action });
  }

  /** `focused` selects what is to have the focus afterwards. */
  #show(changes, focused) {
    this.#screen = { ...this.#screen, ...changes };
    const isOpen = Object.keys(NOTHING_OPEN).some((name) => this.#screen[name]);
    (isOpen && !this.#isClosed ? opened : closed)(this.closeAll);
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
    this.#show({ work });
    await run().catch((error) => (failure = error));
    this.#show({ work: null });
    if (this.#isClosed) return;
    if (failure) this.#fail(failure, this.#refresh);
    else this.#goOn();
  }

  #fail(error, retry) {
    if (error.status !== STALE) return showTrouble(error, retry);
    this.#show({ notice: say("stale") });
    this.#refresh();
  }

  /** Takes the next step that needs no person: hiding a hand, a policy's move or a forced one. */
  async #goOn() {
    const { state, work, secret, page } = this.#screen;
    if (work || this.#isClosed) return;
    if (this.#mustHide) {
      this.#mustHide = false;
      return this.#send("hide");
    }
    if (page || (secret && state.seat !== state.to_act)) return;
    if (state.policy_to_act && this.#steps) {
      this.#steps--;
      return this.#send("advance");
    }
    const isForced = state.choices.length === 1 && setting("forced") === "auto";
    if (!state.policy_to_act && !isForced) return;
    // A forced move is previewed like any other, so that the person can hold it back.
    const { action, square } = isForced ? state.choices[0] : {};
    const picked = { action, square };
    if (isForced) this.#offer({ picked });
    await pause(isForced ? FORCED_MS : THINKING_MS);
    if (openDialog()) return dialogsClosed().then(() => this.#goOn());
    if (state !== this.#screen.state || this.#screen.page || this.isPaused) return;
    if (!isForced) this.#send("advance");
    else if (picked === this.#screen.picked) this.#send("move", { action });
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
    if (next.id !== before.id) history.replaceState(history.state, "", `#${next.id}`);
    const laid = !this.isWatched && events.find((line) => line.kind === "lay");
    const isHandUp = this.isShared && next.seat !== null;
    const secret = isHandUp && events.findLast((line) => line.is_secret)?.text;
    // Everybody leans over to read an anecdote.
    const isDone = Boolean(laid) || (next.seat !== next.to_act && !secret);
    this.#mustHide = isHandUp && (this.#mustHide || isDone);
    this.#show({
      ...AT_REST,
      ...(this.#mustHide ? { state: faceDown(this.scene, next) } : { state: next, secret }),
      ...(verb === "take_back" && { notice: say("taken_back") }),
      ...(next.verdict && NOTHING_OPEN),
    });
    if (next.verdict && openDialog()) closeOpened();
    if (!next.policy_to_act) controlsChanged();
    if (laid) await showAnecdote(this.scene, laid.episode, laid.text);
  }
}

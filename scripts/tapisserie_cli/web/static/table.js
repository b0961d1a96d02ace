// Lays a game out on the screen, and draws its state. `game` has the commands that buttons give.

import { Board } from "./board.js";
import { decision, squareChoices } from "./choices.js";
import { adviceList, oddsList, withPercentages } from "./coach.js";
import { button, fill, html, refill } from "./dom.js";
import { hand } from "./hand.js";
import { controlsChanged } from "./input.js";
import { notebook, players, tapestry } from "./panels.js";
import { prompt } from "./prompt.js";
import { Journal } from "./reading.js";
import { say } from "./settings.js";

export class Table {
  constructor(main, scene, game) {
    Object.assign(this, { scene, game });
    this.board = new Board(scene, game.play);
    this.journal = new Journal(scene);
    const region = (label) => ({ tabindex: "0", "aria-label": say(label) });
    const parts = (this.parts = {
      prompt: html("section.panel.prompt"),
      decision: html("section.panel.decision", region("choices")),
      hand: html("section.panel.hand", region("hand")),
      bar: html("div.actions.bar"),
      players: html("section.panel.players", region("players")),
      tapestry: html("section.tapestry", region("which_episodes")),
    });
    const mine = html("div.column.mine", {}, parts.prompt, parts.decision, parts.hand, parts.bar);
    const shared = html("div.column.shared", {}, parts.players, this.journal.node);
    const inSight = html("div.in-sight", {}, mine, this.board.node);
    this.node = html("div.game", {}, inSight, shared, parts.tapestry);
    this.watchControls = game.isWatched && this.#watchControls();
    fill(main, this.node);
  }

  /** `secret` is what the person who has just played is to read before passing the screen. */
  draw(state, secret) {
    const { scene, parts } = this;
    this.state = state;
    Object.assign(this.node.dataset, { moves: state.moves, phase: state.phase });
    this.node.classList.remove("covered", "hinted", "reviewed");
    this.board.show(state, squareChoices(scene, state));
    this.board.markLastMove(state.log.findLast((line) => line.path)?.path);
    fill(parts.prompt, prompt(scene, state, secret));
    fill(parts.decision, this.#decision());
    parts.decision.scrollTop = 0;
    if (!this.watchControls || state.verdict) fill(parts.bar, this.#commands());
    else if (!parts.bar.contains(this.watchControls[0])) fill(parts.bar, this.watchControls);
    this.drawHand(state);
    refill(parts.players, players(scene, state));
    refill(parts.tapestry, tapestry(scene, state));
    refill(this.journal.notebook, notebook(scene, state));
    this.journal.show(state.log);
  }

  drawHand(state) {
    refill(this.parts.hand, hand(this.scene, state));
  }

  cover() {
    this.node.classList.add("covered");
    document.querySelector("dialog")?.close();
  }

  /** Clears the choices from the board. `thought` is what a watched policy has weighed. */
  startMove(thought) {
    this.thought = thought;
    this.board.show(this.state, [], withPercentages(thought?.odds ?? []));
    if (thought) fill(this.parts.decision, this.#decision());
  }

  /** Redrawing drops the focus. Put it on the question, where a screen reader then starts. */
  keepFocus() {
    const focused = document.activeElement;
    if (focused === document.body || this.board.node.contains(focused))
      this.parts.prompt.querySelector("h2").focus({ preventScroll: true });
  }

  showHint(hint) {
    const { decision } = this.parts;
    const choices = squareChoices(this.scene, this.state);
    const chances = choices
      .filter(({ letter, action }) => letter || hint.odds.some((each) => each.action === action))
      .map(({ square, action }) => ({ square, percentage: hint.chances[action] }));
    this.board.show(this.state, choices, chances);
    this.node.classList.add("hinted");
    fill(decision, adviceList(hint, choices, this.#controls()), this.#decision());
    decision.scrollTop = 0;
    decision.querySelector("h3").focus({ preventScroll: true });
    controlsChanged();
  }

  #controls = () => ({ play: this.game.play, point: (square) => this.board.point(square) });

  #decision() {
    const { scene, state, thought, game } = this;
    if (state.verdict) return html("p.note", {}, say("saved_as", { file: state.save }));
    if (thought) return oddsList(thought, scene.players[thought.seat].name);
    if (state.next_person === null || state.seat !== null)
      return decision(scene, state, this.#controls());
    const { name } = scene.players[state.next_person];
    return html("div.actions", {}, button(".primary.reveal", game.reveal, say("reveal", { name })));
  }

  #commands() {
    const { scene, state, game } = this;
    const command = (classes, key, onclick, isOn = true) =>
      Object.assign(button(classes, onclick, say(key)), { disabled: !isOn });
    const isAlone = !game.isWatched && !game.isShared;
    const mayTakeBack = state.can_take_back && !state.policy_to_act;
    const takeBack = isAlone && command(".take-back", "take_back", game.takeBack, mayTakeBack);
    if (!state.verdict) {
      const hide = state.choices.length ? ".hide.steady" : ".hide.steady.primary";
      return [
        command(".hint", "hint", game.hint, state.choices.length > 1),
        takeBack || command(hide, "hide", game.hide, state.seat !== null),
      ];
    }
    const hasWon = state.winner !== null && !scene.players[state.winner].policy;
    const harder = () => game.again(true);
    const level = scene.next_level && say("next_level", { level: scene.next_level });
    return [
      command(".review", "review", game.review),
      takeBack,
      command(level && hasWon ? ".again" : ".again.primary", "play_again", () => game.again(false)),
      level && button(hasWon ? ".harder.primary" : ".harder", harder, level),
    ];
  }

  #watchControls() {
    const { game } = this;
    const step = button(".step.steady", game.step, say("step"));
    const toggle = button(".pause.steady", () => label(game.togglePause()));
    const label = () => {
      toggle.textContent = say(game.isPaused ? "resume" : "pause");
      step.disabled = !game.isPaused;
    };
    label();
    return [toggle, step];
  }
}

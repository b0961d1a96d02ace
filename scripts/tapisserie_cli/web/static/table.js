// Lays a game out, and draws all of it from one `screen`. `game` has the commands of its buttons.

import { Board } from "./board.js";
import { decision, squareChoices } from "./choices.js";
import { adviceList, chancesOnSquares, oddsList, withPercentages } from "./coach.js";
import { commands, nextGames, pageTabs } from "./commands.js";
import { closeDialogs } from "./dialog.js";
import { button, fill, html, keepFocus, refill } from "./dom.js";
import { hand } from "./hand.js";
import { Log } from "./log.js";
import { notebook, players, tapestry } from "./panels.js";
import { prompt } from "./prompt.js";
import { mistakeMarks, reviewPanel } from "./review.js";
import { before, mistakeShown } from "./screen.js";
import { say } from "./settings.js";

// Here the scores, the log and the notebook have no column, and open over the choices.
const compact = matchMedia("(max-width: 1180px), (max-height: 600px)");

const region = (label) => ({ role: "region", tabindex: "0", "aria-label": say(label) });

function markIfCutOff(node) {
  node.classList.toggle("has-more", node.scrollHeight - node.scrollTop - node.clientHeight > 8);
}

export class Table {
  #screen;
  #made = new Map();
  #sizes = new ResizeObserver(() => this.#fit());
  #redraw = () => this.draw(this.#screen);

  constructor(main, scene, game) {
    Object.assign(this, { scene, game, board: new Board(scene, game), log: new Log(scene) });
    const parts = (this.parts = {
      prompt: html("section.panel.prompt.scrolls", region("question")),
      decision: html("section.panel.decision.scrolls", region("choices")),
      hand: html("section.panel.hand.scrolls", region("hand")),
      bar: html("div.actions.bar"),
      tabs: html("div.tabs.steady"),
      players: html("section.panel.players.scrolls", region("players")),
      tapestry: html("section.tapestry", region("which_episodes")),
      notebook: html("div.notebook.scrolls", region("notebook")),
      notice: html("p.spoken", { role: "status" }),
    });
    parts.mine = html("div.mine", {}, parts.prompt, parts.decision, parts.hand);
    parts.scores = html("div.scores.scrolls", {}, parts.players, parts.tapestry);
    parts.journal = html("section.panel.journal", {}, this.log.node, parts.notebook);
    const { mine, bar, tabs, scores, journal, notice } = parts;
    this.node = html("div.game", {}, mine, bar, this.board.node, tabs, scores, journal, notice);
    fill(main, this.node);
    this.node.querySelectorAll(".scrolls").forEach((node) => this.#sizes.observe(node));
    this.node.addEventListener("scroll", ({ target }) => markIfCutOff(target), true);
    compact.addEventListener("change", this.#redraw);
  }

  close() {
    this.#sizes.disconnect();
    compact.removeEventListener("change", this.#redraw);
  }

  get isCompact() {
    return compact.matches;
  }

  /** The focus goes to what `focused` selects, or else stays on its control if that does. */
  draw(screen, focused) {
    const { scene, parts } = this;
    const { id } = document.activeElement;
    const mistake = mistakeShown(screen);
    const shown = this.#once("moment", [screen.state, mistake], () =>
      mistake ? before(mistake, screen.state) : screen.state,
    );
    this.#screen = screen;
    this.#drawLayout(screen, shown);
    this.#drawBoard(screen, shown, mistake);
    this.#drawDecision(screen);
    this.#once("panels", [shown], () => {
      refill(parts.prompt, prompt(scene, shown, screen.secret));
      if (refill(parts.hand, hand(scene, shown))) closeDialogs(":has(.sets)");
      refill(parts.players, players(scene, shown));
      refill(parts.tapestry, tapestry(scene, shown));
      refill(parts.notebook, notebook(scene, shown));
      this.log.show(shown.log, { isReadOut: !screen.state.verdict });
    });
    refill(parts.bar, commands(this.game, screen));
    refill(parts.notice, screen.notice);
    this.#fit();
    const wanted = focused ? this.node.querySelector(focused) : document.getElementById(id);
    wanted?.focus({ preventScroll: true });
    keepFocus();
  }

  /** `make()`, unless `inputs` are those of the last time: a pointer moves often. */
  #once(name, inputs, make) {
    const last = this.#made.get(name);
    if (last?.inputs.every((input, index) => input === inputs[index])) return last.made;
    const made = make();
    this.#made.set(name, { inputs, made });
    return made;
  }

  #drawLayout({ work, hint, review, page: chosen }, shown) {
    const { node, parts, isCompact } = this;
    const page = isCompact || chosen === "notebook" ? chosen : "log";
    Object.assign(node.dataset, { moves: shown.moves, phase: shown.phase, page: page ?? "" });
    const classes = { busy: work, hinted: hint, reviewed: review, compact: isCompact };
    Object.entries(classes).forEach(([name, is]) => node.classList.toggle(name, Boolean(is)));
    this.#once("page", [page, isCompact], () => {
      fill(parts.tabs, pageTabs(page, isCompact, this.game.openPage));
      parts.mine.inert = isCompact && page !== null;
      parts.scores.hidden = isCompact && page !== "scores";
      parts.notebook.hidden = page !== "notebook";
      parts.journal.classList.toggle("spoken", page !== "log" && page !== "notebook");
      this.log.open(page === "log");
    });
  }

  #drawBoard({ hint, isMoving, pointed, isSure }, shown, mistake) {
    const { scene, board } = this;
    this.#once("pawns", [shown.positions, shown.to_act], () => board.stand(shown));
    this.#once("squares", [shown, hint, isMoving], () => {
      if (mistake) {
        board.show(shown, mistakeMarks(mistake), mistakeMarks(mistake));
        return board.markWalk(mistake.better.path, "better");
      }
      const choices = isMoving ? [] : squareChoices(scene, shown, hint);
      const numbers = hint ? chancesOnSquares(hint, choices) : withPercentages(shown.weighs);
      board.show(shown, choices, numbers);
      board.markWalk(shown.log.findLast((line) => line.path)?.path, "last");
    });
    board.point(pointed, isSure);
  }

  #drawDecision(screen) {
    const { state, hint, card, review, thought, pointed } = screen;
    const node = this.parts.decision;
    this.#once("decision", [state, hint, card, review, thought], () =>
      refill(node, this.#decision(screen)),
    );
    this.#once("scroll", [state, hint, card, review?.seat], () => node.scrollTo(0, 0));
    for (const control of node.querySelectorAll("[data-target]"))
      control.classList.toggle("pointed", control.dataset.target === String(pointed));
  }

  #decision(screen) {
    const { scene, game } = this;
    const { state, hint, review, thought } = screen;
    if (state.verdict) {
      const saved = html("p.note", {}, say("saved_as", { file: state.save }));
      return [review && reviewPanel(game, review), nextGames(game, state), saved];
    }
    if (game.isWatched)
      return oddsList(thought ?? { odds: state.weighs }, scene.players[state.to_act].name);
    if (state.next_person !== null && state.seat === null) {
      const label = say("reveal", { name: scene.players[state.next_person].name });
      return html("div.actions", {}, button(".primary.reveal", game.reveal, label));
    }
    const squares = squareChoices(scene, state, hint);
    return [hint && adviceList(game, hint, squares), decision(game, screen, squares)];
  }

  /** Any panel may have changed its size, and so those of the others. */
  #fit() {
    this.log.follow();
    this.node.querySelectorAll(".scrolls").forEach(markIfCutOff);
  }
}

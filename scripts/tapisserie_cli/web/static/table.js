// Draws all of a game from one `screen`. `game` has the commands of its buttons.

import { Board } from "./board.js";
import { decision, squareChoices } from "./choices.js";
import { adviceList, chancesOnSquares, oddsList, withPercentages } from "./coach.js";
import { commands, deskTabs, nextGames } from "./commands.js";
import { button, fill, html, keepFocus, refill } from "./dom.js";
import { hand } from "./hand.js";
import { closeButton } from "./icons.js";
import { obeyKey } from "./keys.js";
import { deskLayout, phone, phoneLayout } from "./layouts.js";
import { Log } from "./log.js";
import { notebook, players, tapestry } from "./panels.js";
import { preview } from "./preview.js";
import { prompt } from "./prompt.js";
import { mistakeMarks, reviewHeading, reviewPanel } from "./review.js";
import { before, mistakeShown } from "./screen.js";
import { scrolling } from "./scrolling.js";
import { say } from "./settings.js";

const region = (label) => ({ role: "region", "aria-label": say(label) });

export class Table {
  #made = new Map();
  #listening = new AbortController();

  constructor(main, scene, game) {
    Object.assign(this, { scene, game, board: new Board(scene, game), log: new Log(scene) });
    const parts = (this.parts = {
      board: this.board.node,
      log: this.log.node,
      question: html("div"),
      notice: html("p.notice", { role: "status" }),
      heading: html("div.heading"),
      choices: html("div.choices"),
      hand: html("div.hand", region("hand")),
      bar: html("div.bar"),
      tabs: html("div.tabs.steady"),
      players: html("div.players", region("players")),
      tapestry: html("div.tapestry", region("which_episodes")),
      notebook: html("div.notebook", region("notebook")),
    });
    const { question, notice, heading, choices } = parts;
    parts.prompt = html("section.panel.prompt", region("question"), question, notice);
    parts.decision = html("section.panel.decision", region("choices"), heading, scrolling(choices));
    this.node = html("div.game");
    fill(main, this.node, this.log.herald);
    const { signal } = this.#listening;
    phone.addEventListener("change", game.closeAll, { signal });
    addEventListener("keydown", (event) => obeyKey(game, this.node, event), { signal });
  }

  close() {
    this.#listening.abort();
  }

  /** The focus goes to what `focused` selects, or else stays on its control if that does. */
  draw(screen, focused) {
    const { scene, parts } = this;
    const { id } = document.activeElement;
    const mistake = mistakeShown(screen);
    const shown = this.#once("moment", [screen.state, mistake], () =>
      mistake ? before(mistake, screen.state) : screen.state,
    );
    const squares = this.#once("letters", [screen.state, screen.hint], () =>
      squareChoices(scene, screen.state, screen.hint),
    );
    this.#drawLayout(screen, shown);
    this.#drawBoard(screen, shown, squares);
    this.#drawDecision(screen, squares);
    this.#once("panels", [shown, phone.matches], () => {
      refill(parts.question, prompt(this.game, shown, screen.secret));
      if (refill(parts.hand, hand(scene, shown)))
        document.querySelector("dialog:has(.sets)")?.close();
      refill(parts.players, players(scene, shown));
      refill(parts.tapestry, tapestry(scene, shown));
      refill(parts.notebook, notebook(scene, shown));
      this.log.show(shown.log, { isReadOut: !screen.state.verdict });
    });
    this.#drawBar(screen, shown, squares);
    refill(parts.notice, screen.notice);
    this.log.follow();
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

  #drawLayout(screen, shown) {
    const { node, parts, game } = this;
    const isPhone = phone.matches;
    const page = isPhone ? screen.page : screen.tab;
    this.#once("layout", [isPhone], () =>
      fill(node, isPhone ? phoneLayout(parts, game.closeAll) : deskLayout(parts)),
    );
    Object.assign(node.dataset, { moves: shown.moves, phase: shown.phase, open: page ?? "" });
    const classes = {
      phone: isPhone,
      desk: !isPhone,
      busy: screen.work,
      hinted: screen.hint,
      reviewed: screen.review,
    };
    Object.entries(classes).forEach(([name, is]) => node.classList.toggle(name, Boolean(is)));
    this.#once("page", [page, isPhone], () => {
      for (const each of node.querySelectorAll(".page")) each.hidden = each.dataset.page !== page;
      fill(parts.tabs, !isPhone && deskTabs(game, screen));
      this.log.goToTheEnd();
    });
  }

  #drawBoard(screen, shown, squares) {
    const { board } = this;
    const { hint, isMoving, pointed, picked } = screen;
    const mistake = mistakeShown(screen);
    this.#once("pawns", [shown.positions, shown.to_act], () => board.stand(shown));
    this.#once("squares", [shown, hint, isMoving], () => {
      if (mistake) {
        board.show(shown, mistakeMarks(mistake), mistakeMarks(mistake));
        return board.markWalk(mistake.better.path, "better");
      }
      const choices = isMoving ? [] : squares;
      const numbers = hint ? chancesOnSquares(hint, choices) : withPercentages(shown.weighs);
      board.show(shown, choices, numbers);
      board.markWalk(shown.log.findLast((line) => line.path)?.path, "last");
    });
    board.point(pointed, picked?.square);
    this.#once("picked", [picked], () => board.bringIntoView(picked?.square));
  }

  #drawDecision(screen, squares) {
    const { state, hint, card, review, thought, pointed, picked } = screen;
    const { heading, choices } = this.parts;
    this.#once("decision", [state, hint, card, review, thought], () => {
      const title = review
        ? reviewHeading(this.game, review)
        : hint && html("h3", { tabindex: "-1" }, hint.title);
      refill(heading, title && [title, closeButton(say("close_this"), this.game.closeAll)]);
      refill(choices, this.#choices(screen, squares));
      choices.scrollTo({ top: 0, behavior: "instant" });
    });
    for (const { classList, dataset } of choices.querySelectorAll("[data-action]")) {
      classList.toggle("pointed", dataset.target === String(pointed));
      classList.toggle("picked", dataset.action === String(picked?.action));
    }
  }

  #choices(screen, squares) {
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
    return [hint && adviceList(game, hint, squares), decision(game, screen, squares)];
  }

  #drawBar(screen, shown, squares) {
    const { game, parts } = this;
    const { picked } = screen;
    parts.bar.classList.toggle("previewing", picked !== null);
    refill(
      parts.bar,
      picked ? preview(game, shown, picked, squares) : commands(game, screen, phone.matches),
    );
  }
}

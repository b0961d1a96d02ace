// The labyrinth: its squares as buttons, and the pawns that walk on it.

import { capitalised, fill, html, picture, refill, stamps, svg } from "./dom.js";
import { pointing } from "./input.js";
import { paced, say } from "./settings.js";

const STEP_MS = 190;
const LEAP_MS = 650;
const CROWD_SCALES = [0.66, 0.56, 0.52]; // of a pawn, by how many share its square
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const DIRECTIONS = { "-1,0": "up", "1,0": "down", "0,-1": "left", "0,1": "right" };
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Board {
  constructor(scene, game) {
    const { width, height, tile, floor } = scene.board;
    Object.assign(this, { scene, game, choices: new Map() });
    this.squares = scene.squares.map((_, square) => this.#square(square));
    this.squares[0].tabIndex = 0;
    // Pictures have a layer of their own, so that marking a square does not paint them again.
    this.emblems = scene.squares.map(({ x, y, emblem }) =>
      svg("g", { transform: `translate(${x} ${y})` }, stamps(emblem)),
    );
    this.marks = html("div.layer", { "aria-hidden": "true" });
    this.pawns = scene.players.map((_, seat) => html("div.pawn", {}, picture(`pawn-${seat}`)));
    this.trail = svg("polyline", { class: "trail" });
    this.lastMove = svg("g");
    this.caption = html("p.caption", { "aria-hidden": "true" });
    const layer = (...children) =>
      svg(
        "svg",
        { class: "layer", viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
        children,
      );
    const style = {
      "--ratio": width / height,
      "--across": width / tile,
      "--tile": `${(100 * tile) / width}%`,
    };
    const layers = [
      layer(stamps(floor)),
      html("div.layer", {}, this.squares),
      layer(this.emblems),
      layer(this.lastMove, this.trail),
      this.pawns,
      this.marks,
    ];
    const board = html("div.board", { style, role: "group", "aria-label": say("board") }, layers);
    this.scroller = html("div.scroller", {}, board);
    this.node = html("section.labyrinth", {}, this.scroller, this.caption);
  }

  /** `choices` are lettered squares, `odds` numbers to write on squares. */
  show(state, choices, odds) {
    this.state = state;
    this.choices = new Map(choices.map((choice) => [choice.square, choice]));
    const percentages = new Map(odds.map(({ square, percentage }) => [square, percentage]));
    this.node.classList.toggle("anywhere", state.phase !== "move");
    this.squares.forEach((node, square) => {
      const { episode } = this.scene.squares[square];
      const choice = this.choices.get(square);
      node.className = `square ${choice ? `reachable ${choice.tone}` : ""}`;
      this.emblems[square].classList.toggle(
        "closed",
        episode >= 0 && !state.open_episodes.includes(episode),
      );
      node.setAttribute("aria-disabled", !choice || Boolean(state.isPast));
      node.setAttribute("aria-label", this.#label(square));
    });
    refill(
      this.marks,
      this.squares.map((_, square) => this.#mark(square, percentages.get(square))),
    );
  }

  stand(state) {
    this.pawns.forEach((node, seat) => this.#stand(node, seat, state));
    this.#follow(this.pawns[state.to_act]);
  }

  /** Traces a walk or a leap, from a ring on the square that the pawn left. */
  markWalk(path, kind) {
    const [cx, cy] = path ? this.#centre(path[0]) : [];
    this.lastMove.setAttribute("class", `walk ${kind}`);
    fill(
      this.lastMove,
      path && [svg("polyline", { points: this.#points(path) }), svg("circle", { cx, cy, r: 16 })],
    );
  }

  /** Names the `pointed` square under the board, and traces the walk to it or to the `picked`. */
  point(pointed, picked) {
    const choice = this.choices.get(picked ?? pointed);
    this.trail.setAttribute("points", this.#points(choice?.path ?? []));
    this.squares.forEach(({ classList }, square) => {
      classList.toggle("pointed", square === pointed);
      classList.toggle("picked", square === picked);
    });
    const resting = this.state.targets.length ? "aim_for_a_star" : "point_at_a_square";
    if (pointed === null) return void fill(this.caption, say(resting));
    const name = html("b", {}, this.scene.squares[pointed].name);
    fill(this.caption, name, ` — ${this.state.effects[pointed]}`);
  }

  bringIntoView(square) {
    this.squares[square]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  async walk(seat, path, isLeap) {
    const node = this.pawns[seat];
    const duration = reducedMotion.matches
      ? 0
      : paced(isLeap ? LEAP_MS : STEP_MS * (path.length - 1));
    const stops = path.map((square) => ({ ...this.#corner(square), easing: "ease-in-out" }));
    Object.assign(node.style, this.#corner(path.at(-1)));
    if (duration) await node.animate(stops, duration).finished;
  }

  #square(square) {
    const attributes = {
      type: "button",
      tabindex: "-1",
      "data-square": square,
      style: this.#corner(square),
      ...pointing(this.game, square),
      onfocus: () => this.#focused(square),
      onkeydown: (event) => this.#steer(event, square),
    };
    return html("button.square", attributes);
  }

  /** A board too large for the screen scrolls by itself; the page never does. */
  #follow(pawn) {
    const { scroller } = this;
    if (!pawn) return;
    const left = pawn.offsetLeft + (pawn.offsetWidth - scroller.clientWidth) / 2;
    scroller.scrollTo(left, pawn.offsetTop + (pawn.offsetHeight - scroller.clientHeight) / 2);
  }

  #centre(square) {
    const { x, y } = this.scene.squares[square];
    return [x, y].map((corner) => corner + this.scene.board.tile / 2);
  }

  #points = (path) => path.map((square) => this.#centre(square)).join(" ");

  #mark(square, percentage) {
    const { letter, tone } = this.choices.get(square) ?? {};
    const signs = [
      letter && html(`span.letter.${tone}`, {}, letter),
      this.state.targets.includes(square) && html("span.target", {}, "★"),
      percentage && html("span.percentage", {}, percentage),
    ];
    return signs.some(Boolean) && html("div.mark", { style: this.#corner(square) }, signs);
  }

  #corner(square) {
    const { x, y } = this.scene.squares[square];
    return {
      left: `${(100 * x) / this.scene.board.width}%`,
      top: `${(100 * y) / this.scene.board.height}%`,
    };
  }

  /** Pawns that share a square stand in rows, so that none hides another. */
  #stand(node, seat, { positions, to_act }) {
    const crowd = [...positions.keys()].filter((other) => positions[other] === positions[seat]);
    const scale = CROWD_SCALES[crowd.length - 1] ?? 0.5;
    const across = Math.ceil(Math.sqrt(crowd.length));
    const offset = (index, count) => `${100 * scale * (index - (count - 1) / 2)}%`;
    const place = crowd.indexOf(seat);
    const down = offset(Math.floor(place / across), Math.ceil(crowd.length / across));
    Object.assign(node.style, this.#corner(positions[seat]));
    Object.assign(node.firstChild.style, {
      scale,
      translate: `${offset(place % across, across)} ${down}`,
    });
    node.classList.toggle("active", seat === to_act);
  }

  #label(square) {
    const { squares, players } = this.scene;
    const { name, row, column, neighbours } = squares[square];
    const ways = neighbours.map((other) =>
      say(DIRECTIONS[[squares[other].row - row, squares[other].column - column]]),
    );
    const here = players
      .filter((_, seat) => this.state.positions[seat] === square)
      .map((player) => player.name);
    return [
      this.choices.has(square) && say("reachable"),
      name,
      capitalised(this.state.effects[square]),
      here.length && say("standing_here", { names: here.join(", ") }),
      say("coordinates", { row: row + 1, column: column + 1, ways: ways.join(", ") }),
    ]
      .filter(Boolean)
      .join(". ");
  }

  /** The board is one stop for the Tab key: arrows move within it. */
  #focused(square) {
    this.squares.forEach((node, each) => (node.tabIndex = each === square ? 0 : -1));
    this.game.point(square);
  }

  #steer(event, square) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    const { squares } = this.scene;
    const { row, column } = squares[square];
    const inLine = [...squares.keys()].filter((other) =>
      down ? squares[other].column === column : squares[other].row === row,
    );
    this.squares[inLine[inLine.indexOf(square) + down + right]]?.focus();
  }
}

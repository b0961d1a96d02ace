// After a game: one player's chance of winning as a graph, and the moves that cost most.

import { showTrouble } from "./api.js";
import { moveLine } from "./coach.js";
import { button, fill, html, svg } from "./dom.js";
import { controlsChanged } from "./input.js";
import { say } from "./settings.js";

const [WIDTH, HEIGHT, MARGIN] = [360, 80, 8];

function graph({ chances, mistakes, positions, phrases }) {
  const x = (moves) => 4 * MARGIN + (moves / (positions - 1)) * (WIDTH - 5 * MARGIN);
  const y = (chance) => HEIGHT - MARGIN - chance * (HEIGHT - 2 * MARGIN);
  const rules = [0, 0.5, 1].map((chance) => [
    svg("line", { x1: x(0), x2: x(positions - 1), y1: y(chance), y2: y(chance) }),
    svg("text", { x: x(0) - 4, y: y(chance) + 4 }, String(100 * chance)),
  ]);
  const points = chances.map(([moves, chance]) => `${x(moves)},${y(chance)}`).join(" ");
  const dots = mistakes.map(({ move, better }) =>
    svg("circle", { cx: x(move - 1), cy: y(better.chance), r: 4 }),
  );
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": phrases.graph };
  return svg("svg", { class: "graph", ...attributes }, rules, svg("polyline", { points }), dots);
}

export class Review {
  /** `advance(seat)` has the server judge some more moves. */
  constructor(table, advance) {
    Object.assign(this, { table, advance });
    const { players } = table.scene;
    const people = [...players.keys()].filter((seat) => !players[seat].policy);
    this.seats = people.length ? people : [...players.keys()];
    this.#open(this.seats[0]);
  }

  async #open(seat) {
    const { decision } = this.table.parts;
    const progress = html("progress", { "aria-label": say("review") });
    fill(decision, progress);
    try {
      let found;
      do {
        found = await this.advance(seat);
        Object.assign(progress, { max: found.positions, value: found.judged });
      } while (!found.mistakes);
      if (progress.isConnected) this.#draw(seat, found);
    } catch (error) {
      showTrouble(error, () => this.#open(seat));
    }
  }

  #draw(seat, found) {
    const { table } = this;
    const { phrases, mistakes } = found;
    const others = this.seats
      .filter((other) => other !== seat)
      .map((other) => button("", () => this.#open(other), table.scene.players[other].name));
    const heading = html("h3", { tabindex: "-1" }, phrases.graph);
    this.graph = graph(found);
    this.findings = mistakes.map((mistake, index) =>
      button(
        ".mistake",
        () => this.#show(mistake, index),
        html("b", {}, mistake.heading),
        html("span.played", {}, moveLine(mistake.played, `✗ ${phrases.played}`)),
        html("span.better", {}, moveLine(mistake.better, `✓ ${phrases.better}`)),
      ),
    );
    table.node.classList.add("reviewed");
    fill(
      table.parts.decision,
      heading,
      this.graph,
      mistakes.length ? this.findings : html("p", {}, phrases.flawless),
      html("p.note", {}, phrases.assumes),
      html("div.picks", {}, others),
    );
    if (mistakes.length) this.#show(mistakes[0], 0);
    heading.focus({ preventScroll: true });
    controlsChanged();
  }

  #show({ table: position, question, played, better }, index) {
    const { board } = this.table;
    const marks = [
      { ...played, letter: "✗", tone: "bad" },
      { ...better, letter: "✓", tone: "great" },
    ].filter(({ square }) => square !== null);
    board.show(position, marks, marks, { isPast: true, caption: question });
    board.markLastMove(better.path, "better");
    this.table.drawHand(position);
    this.findings.forEach((node, each) => node.setAttribute("aria-pressed", each === index));
    [...this.graph.querySelectorAll("circle")].forEach((dot, each) =>
      dot.classList.toggle("shown", each === index),
    );
  }
}

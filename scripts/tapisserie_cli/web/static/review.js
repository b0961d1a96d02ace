// After a game: one player's chance of winning as a graph, and the moves that cost most.

import { moveLine } from "./coach.js";
import { button, html, svg } from "./dom.js";
import { say } from "./settings.js";

const [WIDTH, HEIGHT, MARGIN] = [360, 80, 8];

function graph({ chances, mistakes, positions, phrases, shown }) {
  const x = (moves) => 4 * MARGIN + (moves / (positions - 1)) * (WIDTH - 5 * MARGIN);
  const y = (chance) => HEIGHT - MARGIN - chance * (HEIGHT - 2 * MARGIN);
  const rules = [0, 0.5, 1].map((chance) => [
    svg("line", { x1: x(0), x2: x(positions - 1), y1: y(chance), y2: y(chance) }),
    svg("text", { x: x(0) - 4, y: y(chance) + 4 }, String(100 * chance)),
  ]);
  const points = chances.map(([moves, chance]) => `${x(moves)},${y(chance)}`).join(" ");
  const dots = mistakes.map(({ move, better }, index) =>
    svg("circle", { cx: x(move - 1), cy: y(better.chance), r: 4, class: index === shown && "shown" }),
  );
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": phrases.graph };
  return svg("svg", { class: "graph", ...attributes }, rules, svg("polyline", { points }), dots);
}

/** What the board shows of a mistake. */
export const mistakeMarks = ({ played, better }) =>
  [
    { ...played, letter: "✗", tone: "bad" },
    { ...better, letter: "✓", tone: "great" },
  ].filter(({ square }) => square !== null);

export function reviewPanel(game, review) {
  const { phrases, mistakes, shown, judged, positions } = review;
  if (!mistakes)
    return html("progress", { "aria-label": say("review"), max: positions, value: judged });
  const findings = mistakes.map(({ heading, played, better }, index) =>
    html(
      "button.mistake",
      {
        type: "button",
        id: `mistake-${index}`,
        "aria-pressed": String(index === shown),
        onclick: () => game.showMistake(index),
      },
      html("b", {}, heading),
      html("span.played", {}, moveLine(played, `✗ ${phrases.played}`)),
      html("span.better", {}, moveLine(better, `✓ ${phrases.better}`)),
    ),
  );
  const others = game.reviewedSeats
    .filter((seat) => seat !== review.seat)
    .map((seat) => button("", () => game.review(seat), game.scene.players[seat].name));
  return [
    html("h3.review-title", { tabindex: "-1" }, phrases.graph),
    graph(review),
    mistakes.length ? findings : html("p", {}, phrases.flawless),
    html("p.note", {}, phrases.assumes),
    html("div.picks", {}, others),
  ];
}

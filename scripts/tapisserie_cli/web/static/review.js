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

/** A button for each mistake, since only the one that the board shows is told. */
export function reviewHeading(game, { mistakes, shown }) {
  if (!mistakes?.length) return html("h3", {}, say("review"));
  const buttons = mistakes.map(({ move }, index) => {
    const attributes = {
      type: "button",
      id: `mistake-${index}`,
      "aria-pressed": String(index === shown),
      onclick: () => game.showMistake(index),
    };
    return html("button.mistake", attributes, say("move_number", { number: move }));
  });
  return html("div.actions", { role: "group", "aria-label": say("review") }, buttons);
}

function finding({ phrases, mistakes, shown }) {
  if (!mistakes.length) return html("p.finding", { tabindex: "-1" }, phrases.flawless);
  const { heading, better, played } = mistakes[shown];
  return [
    html("h3.finding", { tabindex: "-1" }, heading),
    html("p.verdict", {}, moveLine(better, `✓ ${phrases.better}`)),
    html("p.verdict", {}, moveLine(played, `✗ ${phrases.played}`)),
  ];
}

export function reviewPanel(game, review) {
  const { phrases, mistakes, judged, positions } = review;
  if (!mistakes)
    return html("progress", { "aria-label": say("review"), max: positions, value: judged });
  const others = game.reviewedSeats
    .filter((seat) => seat !== review.seat)
    .map((seat) => button("", () => game.review(seat), game.scene.players[seat].name));
  return [
    finding(review),
    graph(review),
    html("p.luck", {}, phrases.luck),
    html("p.note", {}, `${phrases.graph}. ${phrases.assumes}`),
    html("div.picks", {}, others),
  ];
}

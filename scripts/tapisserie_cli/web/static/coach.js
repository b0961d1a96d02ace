// Moves with a number beside them: a hint's chances of winning, and a watched policy's habits.

import { capitalised, html } from "./dom.js";
import { pointing } from "./input.js";
import { language, say } from "./settings.js";

export function withPercentages(odds) {
  const format = new Intl.NumberFormat(language(), { style: "percent" }).format;
  return odds.map((each) => ({
    ...each,
    percentage: each.probability < 0.005 ? `<${format(0.01)}` : format(each.probability),
  }));
}

/** A move's number, its name after `prefix`, and the coach's reason if it has one. */
export const moveLine = ({ percentage, text, located, reason }, prefix) => [
  html("b.number", {}, percentage),
  html(
    "span.words",
    {},
    html("span", {}, prefix && `${prefix} · `, capitalised(located ?? text)),
    reason && html("small", {}, capitalised(reason)),
  ),
];

function list(rows) {
  const items = rows.map(([share, row]) =>
    html("li", { style: { "--share": `${100 * share}%` } }, row),
  );
  return html("ol.odds", {}, items);
}

export const chancesOnSquares = (hint, squares) =>
  squares
    .filter(({ letter }) => letter)
    .map(({ square, action }) => ({ square, percentage: hint.chances[action] }));

/** The best moves as buttons. `squares` give the letters that they have on the board. */
export function adviceList(game, { odds }, squares) {
  const rows = odds.map((advice) => {
    const { action, square, chance } = advice;
    const handlers =
      square === null ? { onclick: () => game.choose(action) } : pointing(game, square);
    const attributes = { type: "button", "data-action": action, "data-target": square, ...handlers };
    const letter = squares.find((choice) => choice.action === action)?.letter;
    return [chance, html("button", attributes, moveLine(advice, letter))];
  });
  return list(rows);
}

export function oddsList({ action, odds }, name) {
  const rows = withPercentages(odds).map((each) => [
    each.probability,
    html("div", {}, moveLine(each, each.action === action && `✓ ${say("played")}`)),
  ]);
  return [html("h3", {}, say("odds_of", { name })), list(rows)];
}

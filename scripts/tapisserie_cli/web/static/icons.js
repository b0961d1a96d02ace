// The controls' small drawings, as strokes on a square of 24.

import { button, svg } from "./dom.js";

const PATHS = {
  menu: "M4 6h16M4 12h16M4 18h16",
  close: "M6 6l12 12M18 6L6 18",
  up: "M5 15l7-7 7 7",
  down: "M5 9l7 7 7-7",
  "take-back": "M9 4L4 9l5 5M4 9h10a5.5 5.5 0 010 11h-3",
  hide: "M3 10c5 7 13 7 18 0M12 15.5V20M6.5 13.5L4 17M17.5 13.5L20 17",
  scores: "M3 20v-8h6V5h6v10h6v5zM9 12v8M15 15v5",
  log: "M12 3a9 9 0 100 18 9 9 0 000-18M12 7v5l3.5 2",
  notebook: "M6 3h13v18H6zM4 8h4M4 16h4M11 12l2 2 3-5",
  hint: "M9 17c0-3-3-4-3-8a6 6 0 0112 0c0 4-3 5-3 8zM10 21h4",
  review: "M3 4v16h18M7 15l4-6 4 4 5-7",
  pause: "M8 5v14M16 5v14",
  resume: "M7 4l13 8-13 8z",
  step: "M5 5l10 7-10 7zM19 5v14",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );

export const closeButton = (label, onclick) =>
  Object.assign(button(".close", onclick, icon("close")), { ariaLabel: label, title: label });

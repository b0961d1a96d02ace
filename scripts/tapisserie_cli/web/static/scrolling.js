// A list that may outgrow its room. Its arrows lie beside it, so that they cover none of its rows.

import { html } from "./dom.js";
import { icon } from "./icons.js";

const SLACK = 4; // pixels
const STRIDE = 0.7; // of the list's height

export function scrolling(list) {
  const arrow = (name, sign) => {
    const onclick = () => list.scrollBy(0, sign * STRIDE * list.clientHeight);
    return html(`div.${name}`, { onclick }, icon(name));
  };
  const arrows = [arrow("up", -1), arrow("down", 1)];
  const rail = html("div.rail.steady", { "aria-hidden": "true" }, arrows);
  const frame = html("div.scrolling", {}, list, rail);
  const mark = () => {
    const below = list.scrollHeight - list.clientHeight - list.scrollTop;
    const hasLess = frame.classList.toggle("has-less", list.scrollTop > SLACK);
    const hasMore = frame.classList.toggle("has-more", below > SLACK);
    // The keyboard scrolls a list of buttons by walking through them.
    list.tabIndex = (hasLess || hasMore) && !list.querySelector("button") ? 0 : -1;
  };
  list.addEventListener("scroll", mark);
  new MutationObserver(mark).observe(list, { childList: true, subtree: true });
  new ResizeObserver(() => requestAnimationFrame(mark)).observe(list);
  return frame;
}

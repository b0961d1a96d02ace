// The form that seats another opponent in a saved game whose own is gone.

import { request, showTrouble, troubleText } from "./api.js";
import { html } from "./dom.js";
import { say } from "./settings.js";
import { computerOptions, defaultOpponent } from "./setup.js";

/** `reload()` opens the game again. */
export function vacancyScreen(id, offer, error, reload) {
  const options = computerOptions(offer, defaultOpponent(offer));
  const select = html("select", { id: "substitute" }, options);
  const onsubmit = (event) => {
    event.preventDefault();
    request(`games/${id}/reseat`, { player: select.value }).then(() => reload(), showTrouble);
  };
  return html(
    "div.setup.vacancy",
    {},
    html(
      "form.panel",
      { onsubmit },
      html("h2", { tabindex: "-1" }, say("seat_another")),
      html("div.fault", {}, troubleText(error)),
      html("label", { for: "substitute" }, say("in_its_place")),
      select,
      html("button.primary.start", { type: "submit" }, say("close")),
    ),
  );
}

// The form that starts a game, and the list of games that can go on.

import { clearTrouble, request, showTrouble } from "./api.js";
import { fill, html, pawn, picture } from "./dom.js";
import { say, setting } from "./settings.js";

const PERSON = "human";
const DEFAULT_LEVEL = "hard";
const [FEWEST_PLAYERS, MOST_PLAYERS] = [2, 6];
const MEDIUM_GAME = 6;
let draft = null; // outlives the form, so that "play again" and a change of language keep it

const first = (count) => [...Array(count).keys()];
const newSeat = (player) => ({ player, name: "" });
const defaultOpponent = (offer) => Object.keys(offer.policies)[0] ?? DEFAULT_LEVEL;
const toggled = (list, item, isIn) =>
  isIn ? [...list, item] : list.filter((each) => each !== item);

function checkbox(label, checked, set) {
  const onchange = (event) => set(event.target.checked);
  return html("label.check", {}, html("input", { type: "checkbox", checked, onchange }), label);
}

function numberField(option, placeholder, max) {
  const oninput = ({ target }) =>
    (draft.options[option] = target.value === "" ? null : Number(target.value));
  const value = draft.options[option];
  const min = option === "hand_size" ? 0 : 1;
  const input = html("input", {
    type: "number",
    id: option,
    min,
    max,
    value,
    placeholder,
    required: !placeholder,
    oninput,
  });
  return html("label.field", {}, say(option), input);
}

function lengths(offer, redraw) {
  const counts = { short: offer.short_game, middling: MEDIUM_GAME, whole: offer.places.length };
  const pictures = { short: "episode-0", middling: "episode-5", whole: "episode-8" };
  return Object.entries(counts).map(([name, count]) => {
    const checked = String(draft.options.episodes) === String(first(count));
    const onchange = () => {
      draft.options.episodes = first(count);
      redraw();
    };
    const radio = html("input", {
      type: "radio",
      name: "length",
      id: `length-${name}`,
      checked,
      onchange,
    });
    return html(
      "label.length",
      {},
      radio,
      picture(pictures[name]),
      html("b", {}, say(name)),
      say("episodes", { count }),
    );
  });
}

function seatRow(offer, seat, index, redraw) {
  const number = index + 1;
  const players = [PERSON, ...offer.levels].map((key) => [key, say(`player_${key}`)]);
  const options = [...players, ...Object.entries(offer.policies)].map(([value, label]) =>
    html("option", { value, selected: value === seat.player }, label),
  );
  const onchange = (event) => {
    seat.player = event.target.value;
    redraw();
  };
  const remove = () => {
    draft.seats.splice(index, 1);
    redraw("add-player");
  };
  const name = html("input", {
    type: "text",
    id: `name-${index}`,
    value: seat.name,
    maxlength: offer.longest_name,
    placeholder: say("name"),
    "aria-label": say("name_of", { number }),
    oninput: (event) => (seat.name = event.target.value),
  });
  return html(
    "li",
    {},
    pawn(index),
    html(
      "select",
      { id: `player-${index}`, "aria-label": say("who_plays", { number }), onchange },
      options,
    ),
    seat.player === PERSON && name,
    draft.seats.length > FEWEST_PLAYERS &&
      html(
        "button.remove",
        { type: "button", "aria-label": say("remove", { number }), onclick: remove },
        "×",
      ),
  );
}

function seats(offer, redraw) {
  const onclick = () => redraw(`player-${draft.seats.push(newSeat(defaultOpponent(offer))) - 1}`);
  const people = draft.seats.filter((seat) => seat.player === PERSON).length;
  return [
    html(
      "ol.seats",
      {},
      draft.seats.map((seat, index) => seatRow(offer, seat, index, redraw)),
    ),
    draft.seats.length < MOST_PLAYERS &&
      html("button", { type: "button", id: "add-player", onclick }, say("add_player")),
    html("p.note", {}, say(["note_watch", "note_alone"][people] ?? "note_shared")),
  ];
}

function moreOptions(offer, redraw) {
  const { options } = draft;
  const episodes = offer.places.map((place, episode) =>
    checkbox(place, options.episodes.includes(episode), (isIn) => {
      options.episodes = toggled(options.episodes, episode, isIn).sort((a, b) => a - b);
      redraw();
    }),
  );
  const files = offer.files.map((name) =>
    checkbox(say(`own_${name}`), draft.files.includes(name), (isIn) => {
      draft.files = toggled(draft.files, name, isIn);
      redraw();
    }),
  );
  const fields = [
    html("fieldset.episodes", {}, html("legend", {}, say("which_episodes")), episodes),
    numberField("episodes_to_win", say("the_most"), options.episodes.length),
    numberField(
      "hand_size",
      say("usual"),
      Math.floor((5 * options.episodes.length) / draft.seats.length),
    ),
    numberField("max_turns"),
    offer.switches.map(({ name, label, on, off }) =>
      checkbox(label, options[name] === on, (isOn) => (options[name] = isOn ? on : off)),
    ),
    files,
  ];
  const ontoggle = (event) => (draft.isUnfolded = event.target.open);
  return html(
    "details",
    { open: draft.isUnfolded, ontoggle },
    html("summary", {}, say("more_options")),
    fields,
  );
}

async function start(event) {
  event.preventDefault();
  const submit = event.target.querySelector("[type=submit]");
  if (submit.disabled) return;
  clearTrouble();
  if (!draft.options.episodes.length) return showTrouble(new Error(say("no_episode")));
  submit.disabled = true;
  submit.textContent = say("loading");
  try {
    const { seats, options, files } = draft;
    location.hash = (await request("games", { seats, options, files })).id;
  } catch (error) {
    showTrouble(error);
    submit.disabled = false;
    submit.textContent = say("start");
  }
}

function newGameForm(offer) {
  // A wrong field inside the folded options could not show its message.
  const form = html("form.panel", { onsubmit: start });
  form.addEventListener("invalid", () => (form.querySelector("details").open = true), true);
  const controls = () => [...form.elements];
  const redraw = (focusId) => {
    const focused = controls().indexOf(document.activeElement);
    fill(
      form,
      html("h2", {}, say("new_game")),
      html("fieldset.lengths", {}, html("legend", {}, say("how_long")), lengths(offer, redraw)),
      html("fieldset", {}, html("legend", {}, say("players")), seats(offer, redraw)),
      moreOptions(offer, redraw),
      html("button.primary.start", { type: "submit" }, say("start")),
    );
    (focusId ? document.getElementById(focusId) : controls()[focused])?.focus();
  };
  redraw();
  return form;
}

function unfinished(games) {
  const dates = new Intl.DateTimeFormat(setting("language"), {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const links = games.map(({ id, names, moves, saved }) => {
    const progress = moves === null ? say("damaged") : say("moves", { count: moves });
    const details = html("small", {}, `${progress} · ${dates.format(saved * 1000)}`);
    return html(
      "li",
      {},
      html("a.button", { href: `#${id}` }, html("b", {}, names.join(", ")), details),
    );
  });
  return html("section.panel.saved", {}, html("h2", {}, say("go_on")), html("ul", {}, links));
}

function welcome() {
  const steps = [
    [[["place"], ["episode-8", "translate(17 28) scale(.66)"]], "step_place"],
    ["exchange", "step_gather"],
    [[["zoom"], ["episode-8", "translate(17 16) scale(.62)"]], "step_zoom"],
  ].map(([emblem, key]) => html("li", {}, picture(emblem), html("span", {}, say(key))));
  return html(
    "section.panel.welcome",
    {},
    html("h2", {}, say("welcome")),
    html("p", {}, say("aim")),
    html("ol", {}, steps),
  );
}

export function setupScreen(offer) {
  draft ??= {
    seats: first(offer.players).map((index) => newSeat(index ? defaultOpponent(offer) : PERSON)),
    options: offer.options,
    files: offer.files,
    isUnfolded: false,
  };
  const aside = html(
    "div",
    {},
    offer.unfinished.length > 0 && unfinished(offer.unfinished),
    welcome(),
  );
  return html("div.setup", {}, newGameForm(offer), aside);
}

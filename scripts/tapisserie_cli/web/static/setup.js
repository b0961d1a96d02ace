// The form that starts a game.

import { clearTrouble, request, showTrouble, STALE, troubleText } from "./api.js";
import { capitalised, fill, html, pawn, picture } from "./dom.js";
import { savedGames } from "./saves.js";
import { choose, say } from "./settings.js";

const PERSON = "human";
const [FEWEST_PLAYERS, MOST_PLAYERS] = [2, 6];
const MOST_TURNS = 10 ** 9;
const LENGTH_PICTURES = { first: 0, short: 3, middling: 5, whole: 8 };
let draft = null; // outlives the form, so that a new game and a change of language keep it

const first = (count) => [...Array(count).keys()];
const newSeat = (player) => ({ player, name: "" });
export const defaultOpponent = (offer) => Object.keys(offer.policies)[0] ?? offer.level;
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

const optionsOf = (length) => ({ ...length, episodes: first(length.episodes) });

function lengths(offer, redraw) {
  return Object.entries(offer.lengths).map(([name, length]) => {
    const options = optionsOf(length);
    const checked = Object.keys(options).every(
      (key) => String(draft.options[key]) === String(options[key]),
    );
    const onchange = () => {
      Object.assign(draft.options, options);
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
      picture(`episode-${LENGTH_PICTURES[name]}`),
      html("b", {}, say(name)),
      length.episodes_to_win
        ? say("to_lay", { count: length.episodes_to_win })
        : say("episodes", { count: length.episodes }),
    );
  });
}

const menuItem = (value, label, chosen) =>
  html("option", { value, selected: value === chosen }, label);

export function computerOptions({ ladder, policies }, chosen) {
  const levels = ladder.map((key, index) => {
    const phrase = { 0: "first_level", [ladder.length - 1]: "last_level" }[index] ?? "level";
    return [key, say(phrase, { number: index + 1 })];
  });
  const players = [...levels, ...Object.entries(policies)];
  const items = players.map(([key, label]) => menuItem(key, label, chosen));
  return html("optgroup", { label: say("computer") }, items);
}

function seatRow(offer, seat, index, redraw) {
  const number = index + 1;
  const options = [
    menuItem(PERSON, say("person"), seat.player),
    computerOptions(offer, seat.player),
  ];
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
  const number = offer.ladder.indexOf(offer.level) + 1;
  const why = say(offer.is_after_a_win ? "step_up" : "same_level", { number });
  return [
    html(
      "ol.seats",
      {},
      draft.seats.map((seat, index) => seatRow(offer, seat, index, redraw)),
    ),
    draft.seats.length < MOST_PLAYERS &&
      html("button", { type: "button", id: "add-player", onclick }, say("add_player")),
    offer.follows && people > 0 && seatsTheOffer(offer) && html("p.note.why-level", {}, why),
    html("p.note", {}, say(["note_watch", "note_alone"][people] ?? "note_shared")),
    !people && checkbox(say("start_paused"), draft.isPaused, (isOn) => (draft.isPaused = isOn)),
  ];
}

/** The board and the deck that the command line named, and what is wrong with either. */
function ownFiles({ files, faults, board_size: [rows, columns] }, redraw) {
  return files.map((name) => {
    const { error, detail } = faults[name] ?? {};
    const size = name === "board" && !error ? ` (${rows}×${columns})` : "";
    return [
      checkbox(say(`own_${name}`) + size, draft.files.includes(name), (isIn) => {
        draft.files = toggled(draft.files, name, isIn);
        redraw();
      }),
      error && html("div.fault", {}, troubleText({ message: capitalised(error), detail })),
    ];
  });
}

/** Says which field is wrong, in the page's language, and shows it. */
function refuse(field) {
  const { id, min, max } = field;
  field.closest("details").open = true;
  showTrouble(new Error(say("out_of_range", { field: say(id), min, max })));
  field.focus();
}

function moreOptions(offer, redraw) {
  const { options } = draft;
  const episodes = offer.places.map((place, episode) =>
    checkbox(place, options.episodes.includes(episode), (isIn) => {
      options.episodes = toggled(options.episodes, episode, isIn).sort((a, b) => a - b);
      redraw();
    }),
  );
  const fields = [
    html("fieldset.episodes", {}, html("legend", {}, say("which_episodes")), episodes),
    numberField("episodes_to_win", say("the_most"), Math.ceil(options.episodes.length / 2)),
    numberField(
      "hand_size",
      say("usual"),
      Math.floor((5 * options.episodes.length) / draft.seats.length),
    ),
    numberField("max_turns", null, MOST_TURNS),
    numberField("max_extra_rolls", null, MOST_TURNS),
    offer.switches.map(({ name, label, on, off }) =>
      checkbox(label, options[name] === on, (isOn) => (options[name] = isOn ? on : off)),
    ),
  ];
  const ontoggle = (event) => (draft.isUnfolded = event.target.open);
  return html(
    "details",
    { open: draft.isUnfolded, ontoggle },
    html("summary", {}, say("more_options")),
    fields,
  );
}

async function start(event, reload) {
  event.preventDefault();
  const submit = event.target.querySelector("[type=submit]");
  if (submit.disabled) return;
  clearTrouble();
  if (!draft.options.episodes.length) return showTrouble(new Error(say("no_episode")));
  const wrong = event.target.querySelector("input:invalid");
  if (wrong) return refuse(wrong);
  submit.disabled = true;
  submit.textContent = say("loading");
  try {
    const { seats, options, files, offer } = draft;
    choose("watching", draft.isPaused ? "paused" : "running");
    location.hash = (await request("games", { seats, options, files }, { offer })).id;
  } catch (error) {
    if (error.status === STALE) await reload();
    showTrouble(error);
    submit.disabled = false;
    submit.textContent = say("start");
  }
}

function newGameForm(offer, reload) {
  const form = html("form.panel", { novalidate: true, onsubmit: (event) => start(event, reload) });
  const controls = () => [...form.elements];
  const redraw = (focusId) => {
    const focused = controls().indexOf(document.activeElement);
    fill(
      form,
      html("h2", { tabindex: "-1" }, say("new_game")),
      offer.task && html("p.note", {}, offer.task),
      ownFiles(offer, redraw),
      html("fieldset.lengths", {}, html("legend", {}, say("how_long")), lengths(offer, redraw)),
      html("fieldset", {}, html("legend", {}, say("players")), seats(offer, redraw)),
      moreOptions(offer, redraw),
      html("div.foot", {}, html("button.primary.start", { type: "submit" }, say("start"))),
    );
    (focusId ? document.getElementById(focusId) : controls()[focused])?.focus();
  };
  redraw();
  return form;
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

function newDraft(offer) {
  const seats = first(offer.players).map((index) => ({
    player: index ? defaultOpponent(offer) : PERSON,
    name: draft?.seats[index]?.name ?? "",
  }));
  const options = { ...offer.options, ...lengthOnOffer(offer) };
  return { offer: offer.offer, follows: offer.follows, seats, options, files: offer.files };
}

const lengthOnOffer = (offer) =>
  offer.length_is_given ? {} : optionsOf(offer.lengths[offer.length]);

const seatsTheOffer = (offer) => draft.seats.some((seat) => seat.player === offer.level);

/** Only a game that a person has finished changes a form that was shown, which then says so. */
function followTheLadder(offer) {
  if (offer.follows === draft.follows) return;
  draft.follows = offer.follows;
  const hasAPerson = draft.seats.some((seat) => seat.player === PERSON);
  const isAsPlayed = !offer.is_after_a_win && seatsTheOffer(offer);
  if (!offer.follows || !hasAPerson || isAsPlayed) return;
  for (const seat of draft.seats) if (offer.ladder.includes(seat.player)) seat.player = offer.level;
  Object.assign(draft.options, lengthOnOffer(offer));
}

/** `reload()` fetches the offer again, and redraws the screen. */
export function setupScreen(offer, reload) {
  if (draft?.offer !== offer.offer) draft = newDraft(offer);
  followTheLadder(offer);
  const aside = html("div", {}, savedGames(offer), welcome());
  return html("div.setup", {}, newGameForm(offer, reload), aside);
}

// Starts the page, and shows the set-up or the game that the address names.

import { clearTrouble, openGame, request, showTrouble, VACANT } from "./api.js";
import { showDialog } from "./dialog.js";
import { button, fill, html, keepFocus, picture } from "./dom.js";
import { Game } from "./game.js";
import { controlsChanged } from "./input.js";
import { closeOpened } from "./opened.js";
import { showRules } from "./reading.js";
import { borrowLanguage, choose, language, loadPhrases, say, setting, SPEEDS } from "./settings.js";
import { setupScreen } from "./setup.js";
import { vacancyScreen } from "./vacancy.js";

const BORDER_BEASTS = ["lion", "crane", "dog", "crow", "exchange", "wolf", "draw", "two_dogs"];
const OTHER_LANGUAGE = { en: ["fr", "Français"], fr: ["en", "English"] };
let game = null;
let visits = 0;

async function loadArt() {
  const text = await (await fetch("/art.svg")).text();
  const sprite = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  document.body.append(html("div.sprite", { "aria-hidden": "true" }, sprite));
  const beasts = [...BORDER_BEASTS, ...BORDER_BEASTS].map((name) =>
    html("span", {}, picture(name)),
  );
  fill(document.getElementById("frieze"), beasts);
}

function showSettings() {
  const speeds = SPEEDS.map((value) =>
    html("option", { value, selected: value === setting("speed") }, say(value)),
  );
  const speed = html(
    "select",
    { id: "speed", onchange: (event) => choose("speed", event.target.value) },
    speeds,
  );
  const forced = html("input", {
    type: "checkbox",
    id: "forced",
    checked: setting("forced") === "auto",
    onchange: (event) => choose("forced", event.target.checked ? "auto" : "ask"),
  });
  const fields = [
    html("label.field", {}, say("speed"), speed),
    html("label.check", {}, forced, say("forced")),
  ];
  showDialog(say("settings"), fields, say("close"));
}

/** They stand in the header, and on a phone's table in its menu. */
function tools(id, scene) {
  const [lang, name] = OTHER_LANGUAGE[language()];
  const onclick = async () => {
    choose("language", lang);
    await show(Boolean(scene));
    document.querySelector("#tools .language").focus();
  };
  return [
    scene && button(".rules", () => showRules(scene), say("rules")),
    scene && button(".settings", showSettings, say("settings")),
    id && html("a.button.new-game", { href: "#" }, say("new_game")),
    html("button.language", { type: "button", lang, onclick }, name),
  ];
}

const showTools = (id, scene) => fill(document.getElementById("tools"), tools(id, scene));

/** A game resumes in its own language, unless the person has just chosen another. */
async function showGame(main, id, hasChosenLanguage, isWanted) {
  if (hasChosenLanguage) await request(`games/${id}/language`, {});
  let scene = await request(`games/${id}/scene`);
  if (isWanted() && ![null, language()].includes(scene.language)) {
    borrowLanguage(scene.language);
    scene = await request(`games/${id}/scene`);
  }
  const state = await openGame(id);
  if (!isWanted()) return;
  const showMenu = () =>
    showDialog(say("menu"), html("nav.tools", {}, tools(id, scene)), say("close"));
  showTools(id, scene);
  game = new Game(main, scene, state, showMenu);
}

async function show(hasChosenLanguage = false) {
  const visit = ++visits;
  const isWanted = () => visit === visits;
  const main = document.querySelector("main");
  const id = location.hash.match(/^#([0-9a-f]+)$/)?.[1];
  const showForm = async (form) => {
    const offer = await request("setup");
    if (isWanted()) fill(main, form(offer));
  };
  const offerSeat = (error) => {
    if (error.status !== VACANT) throw error;
    return showForm((offer) => vacancyScreen(id, offer, error, show));
  };
  game?.close();
  game = null;
  closeOpened();
  borrowLanguage(null);
  clearTrouble();
  showTools(id);
  fill(main, html("p.loading", { tabindex: "-1" }, say("loading")));
  keepFocus();
  try {
    if (id) await showGame(main, id, hasChosenLanguage, isWanted).catch(offerSeat);
    else await showForm((offer) => setupScreen(offer, show));
    if (!isWanted()) return;
    controlsChanged();
    scrollTo(0, 0);
    keepFocus();
  } catch (error) {
    if (!isWanted()) return;
    fill(main);
    showTrouble(error, () => show());
  }
  document.documentElement.lang = language();
}

await Promise.all([loadPhrases(), loadArt()]);
addEventListener("hashchange", () => show());
document.addEventListener("visibilitychange", () => document.hidden && game?.hide());
show();

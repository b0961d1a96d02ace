// Starts the page, and shows the set-up or the game that the address names.

import { clearTrouble, openGame, request, showTrouble } from "./api.js";
import { showDialog } from "./dialog.js";
import { button, fill, html, keepFocus, picture } from "./dom.js";
import { Game } from "./game.js";
import { controlsChanged } from "./input.js";
import { showRules } from "./reading.js";
import { choose, loadPhrases, say, setting, SPEEDS } from "./settings.js";
import { setupScreen } from "./setup.js";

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

function showTools(id, scene) {
  const [lang, name] = OTHER_LANGUAGE[setting("language")];
  const onclick = async () => {
    choose("language", lang);
    await show(Boolean(scene));
    document.getElementById("language").focus();
  };
  fill(
    document.getElementById("tools"),
    scene && button(".rules", () => showRules(scene), say("rules")),
    scene && button(".settings", showSettings, say("settings")),
    id && html("a.button", { href: "#" }, say("new_game")),
    html("button", { type: "button", id: "language", lang, onclick }, name),
  );
}

/** A game resumes in its own language, unless the person has just chosen another. */
async function loadGame(id, hasChosenLanguage) {
  if (hasChosenLanguage) await request(`games/${id}/language`, {});
  const scene = await request(`games/${id}/scene`);
  if ([null, setting("language")].includes(scene.language)) return [scene, await openGame(id)];
  choose("language", scene.language);
  return loadGame(id);
}

async function show(hasChosenLanguage = false) {
  const visit = ++visits;
  const main = document.querySelector("main");
  const id = location.hash.match(/^#([0-9a-f]+)$/)?.[1];
  game?.close();
  game = null;
  clearTrouble();
  showTools(id);
  fill(main, html("p.loading", { tabindex: "-1" }, say("loading")));
  keepFocus();
  try {
    const answer = await (id ? loadGame(id, hasChosenLanguage) : request("setup"));
    if (visit !== visits) return;
    if (id) {
      showTools(id, answer[0]);
      game = new Game(main, ...answer);
    } else fill(main, setupScreen(answer, show));
    controlsChanged();
    scrollTo(0, 0);
    keepFocus();
  } catch (error) {
    if (visit !== visits) return;
    fill(main);
    showTrouble(error, () => show());
  }
  document.documentElement.lang = setting("language");
}

await Promise.all([loadPhrases(), loadArt()]);
addEventListener("hashchange", () => show());
document.addEventListener("visibilitychange", () => document.hidden && game?.hide());
show();

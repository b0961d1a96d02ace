// Starts the page, and shows the set-up or the game that the address names.

import { clearTrouble, request, showTrouble } from "./api.js";
import { button, fill, html, picture } from "./dom.js";
import { Game } from "./game.js";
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

function speedChooser() {
  const options = SPEEDS.map((value) =>
    html("option", { value, selected: value === setting("speed") }, say(value)),
  );
  const onchange = (event) => choose("speed", event.target.value);
  return html(
    "label",
    {},
    html("span", {}, say("speed")),
    html("select", { id: "speed", onchange }, options),
  );
}

function showTools(isGame, scene) {
  const [lang, name] = OTHER_LANGUAGE[setting("language")];
  const onclick = async () => {
    choose("language", lang);
    await show();
    document.getElementById("language").focus();
  };
  fill(
    document.getElementById("tools"),
    scene && [speedChooser(), button(".rules", () => showRules(scene), say("rules"))],
    isGame && html("a.button", { href: "#" }, say("new_game")),
    html("button", { type: "button", id: "language", lang, onclick }, name),
  );
}

async function show() {
  const visit = ++visits;
  const main = document.querySelector("main");
  const id = location.hash.match(/^#([0-9a-f]+)$/)?.[1];
  game?.close();
  game = null;
  document.documentElement.lang = setting("language");
  clearTrouble();
  showTools(Boolean(id));
  fill(main, html("p.loading", {}, say("loading")));
  try {
    const paths = id ? [`games/${id}/scene`, `games/${id}`] : ["setup"];
    const answers = await Promise.all(paths.map((path) => request(path)));
    if (visit !== visits) return;
    if (!id) return void fill(main, setupScreen(...answers));
    showTools(true, answers[0]);
    game = new Game(main, ...answers);
    scrollTo(0, 0);
  } catch (error) {
    if (visit !== visits) return;
    fill(main);
    showTrouble(error, show);
  }
}

await Promise.all([loadPhrases(), loadArt()]);
addEventListener("hashchange", show);
show();

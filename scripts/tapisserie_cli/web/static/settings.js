// What the browser remembers between visits, and the page's own words in the chosen language.

const CHOICES = {
  language: navigator.language.startsWith("fr") ? ["fr", "en"] : ["en", "fr"],
  speed: ["normal", "slow", "fast", "instant"],
  forced: ["auto", "ask"],
  watching: ["running", "paused"],
};
const TIME_FACTORS = { slow: 2, normal: 1, fast: 0.35, instant: 0 };
const chosen = {};
let phrases = {};
let borrowed = null;

export async function loadPhrases() {
  phrases = await (await fetch("/static/phrases.json")).json();
}

/** The current value of a setting. The first of its choices is the default. */
export function setting(name) {
  try {
    chosen[name] ??= localStorage.getItem(name);
  } catch {
    // Storage can be switched off: settings then last until a reload.
  }
  return CHOICES[name].includes(chosen[name]) ? chosen[name] : CHOICES[name][0];
}

export function choose(name, value) {
  chosen[name] = value;
  try {
    localStorage.setItem(name, value);
  } catch {
    // As above.
  }
}

/** The page speaks a game's language while that game is open. `null` gives the person's back. */
export function borrowLanguage(code) {
  borrowed = code;
}

export const language = () => borrowed ?? setting("language");

export const SPEEDS = Object.keys(TIME_FACTORS);

export const paced = (milliseconds) => milliseconds * TIME_FACTORS[setting("speed")];

export const pause = (milliseconds) =>
  new Promise((resolve) => setTimeout(resolve, paced(milliseconds)));

/** A phrase with its {blanks} filled. "one|many" is chosen by the blank named `count`. */
export function say(key, blanks = {}) {
  const forms = phrases[key][language()].split("|");
  const isOne =
    forms.length === 1 || new Intl.PluralRules(language()).select(blanks.count) === "one";
  return forms[isOne ? 0 : 1].replace(/\{(\w+)\}/g, (_, name) => blanks[name]);
}

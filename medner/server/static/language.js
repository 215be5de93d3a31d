// The page's language: choosing it, remembering it, and saying things in it.
import { byId } from "./dom.js";
import { state, update, watch } from "./state.js";
import { WORDS } from "./words.js";

const KEPT_AS = "medner-language";

/** The words for a key, with `{0}`, `{1}`... filled in. A key that has none, such as a user's own label, is itself. */
export function say(key, ...values) {
  if (!Object.hasOwn(WORDS, key)) return key;
  return WORDS[key][state.language === "es" ? 0 : 1].replace(/\{(\d)\}/g, (_, place) => values[place]);
}

export const hasWords = (key) => Object.hasOwn(WORDS, key);

const formats = new Map(); // each takes far longer to make than to use

export function number(value, options) {
  const key = JSON.stringify([state.language, options]);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(state.language, options));
  return formats.get(key).format(value);
}

/** A day in the language's order. Any other TIMEX3 value stays as it is. */
export function day(timex, language = state.language) {
  return language === "es" && /^\d{4}-\d\d(-\d\d)?$/.test(timex) ? timex.split("-").reverse().join("/") : timex;
}

function translatePage() {
  document.documentElement.lang = byId("language").value = state.language;
  const each = (name, put) => {
    for (const element of document.querySelectorAll(`[data-${name}]`)) put(element, say(element.dataset[name]));
  };
  each("say", (element, words) => (element.textContent = words));
  each("label", (element, words) => element.setAttribute("aria-label", words));
  each("placeholder", (element, words) => (element.placeholder = words));
}

export function startLanguage() {
  const preferred = localStorage.getItem(KEPT_AS) ?? navigator.language;
  state.language = preferred.startsWith("en") ? "en" : "es";
  byId("language").addEventListener("change", ({ target }) => {
    localStorage.setItem(KEPT_AS, target.value);
    update({ language: target.value });
  });
  watch(() => [], translatePage);
}

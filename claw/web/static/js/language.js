// The page's language: the user's choice, else the service's, else the browser's.

import { CHANGES_TEXTS } from "./changes/texts.js";
import { setLabel } from "./dom.js";
import { SETTINGS_TEXTS } from "./settings/texts.js";
import { SETUP_TEXTS } from "./setup/texts.js";
import { load, save } from "./storage.js";
import { TEXTS } from "./texts.js";
import { TURN_TEXTS } from "./turn-texts.js";

const ALL_TEXTS = { ...TEXTS, ...TURN_TEXTS, ...CHANGES_TEXTS, ...SETTINGS_TEXTS, ...SETUP_TEXTS };

export let language = "en";
let configured = "auto";

export function t(key, values = {}) {
  const text = ALL_TEXTS[key]?.[language === "zh" ? 1 : 0] ?? "";
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name]?.toLocaleString(language) ?? `{${name}}`);
}

export function applyLanguage(serviceLanguage = configured) {
  configured = serviceLanguage;
  const browser = navigator.language.startsWith("zh") ? "zh" : "en";
  language = load("language") ?? (configured === "auto" ? browser : configured);
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  const all = (selector) => document.querySelectorAll(selector);
  for (const node of all("[data-text]")) node.textContent = t(node.dataset.text);
  for (const node of all("[data-label]")) setLabel(node, t(node.dataset.label));
  for (const node of all("[data-placeholder]")) node.placeholder = t(node.dataset.placeholder);
}

export function switchLanguage() {
  save("language", language === "zh" ? "en" : "zh");
  applyLanguage();
}

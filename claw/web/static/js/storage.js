// The page's values in localStorage, which all its tabs share.

const PREFIX = "claw.v1.";

export const load = (key) => JSON.parse(localStorage.getItem(PREFIX + key));
export const save = (key, value) => localStorage.setItem(PREFIX + key, JSON.stringify(value));
export const forget = (key) => localStorage.removeItem(PREFIX + key);

export function keysUnder(start) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX + start))
    .map((key) => key.slice(PREFIX.length));
}

/** Calls the listener when another tab changes a key that begins so. */
export function onChangeInOtherTab(start, listener) {
  addEventListener("storage", (event) => event.key?.startsWith(PREFIX + start) && listener());
}

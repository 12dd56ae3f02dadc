// Times as the page shows them: the hour for today, and the date as well for any other day.

import { element, setText } from "./dom.js";
import { language } from "./language.js";

const formats = new Map(); // making one is slow, and there are only a few

function format(date, options) {
  const locale = navigator.language.startsWith(language) ? navigator.language : language;
  const key = JSON.stringify([locale, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, { hourCycle: "h23", ...options }));
  return formats.get(key).format(date);
}

/** `seconds` count from 1970. With `isBrief`, another day goes without its hour. */
export function timeText(seconds, { isBrief = false } = {}) {
  const [date, now] = [new Date(seconds * 1000), new Date()];
  const hour = { hour: "2-digit", minute: "2-digit" };
  if (date.toDateString() === now.toDateString()) return format(date, hour);
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return format(date, { year, month: "short", day: "numeric", ...(!isBrief && hour) });
}

export function timeNode(options) {
  const node = element("time");
  const update = (seconds) => {
    node.dateTime = new Date(seconds * 1000).toISOString();
    setText(node, timeText(seconds, options));
  };
  return { node, update };
}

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

/** `seconds` count from 1970. With `isBrief`, another day goes without its hour. `isExact` adds the second. */
export function timeText(seconds, { isBrief = false, isExact = false } = {}) {
  const [date, now] = [new Date(seconds * 1000), new Date()];
  const hour = { hour: "2-digit", minute: "2-digit", second: isExact ? "2-digit" : undefined };
  if (date.toDateString() === now.toDateString()) return format(date, hour);
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return format(date, { year, month: "short", day: "numeric", ...(!isBrief && hour) });
}

/** A time as claw's notices write it, by a clock `offset` seconds ahead of UTC. Empty if that is the browser's too. */
export function clawTimeText(seconds, offset, { isExact = false } = {}) {
  if (offset === undefined || offset === -60 * new Date(seconds * 1000).getTimezoneOffset()) return "";
  const [then, now] = [seconds, Date.now() / 1000].map((each) => new Date((each + offset) * 1000).toISOString());
  const day = then.slice(0, 10) === now.slice(0, 10) ? "" : `${then.slice(0, 10)} `;
  return day + then.slice(11, isExact ? 19 : 16);
}

/** Each frame of a streaming answer updates every time on the page, so one that is unchanged costs nothing. */
export function timeNode(options) {
  const node = element("time");
  let shown = "";
  const update = (seconds, moreOptions) => {
    const wanted = `${seconds} ${moreOptions?.isExact} ${language} ${new Date().getDate()}`;
    if (wanted === shown) return;
    shown = wanted;
    node.dateTime = new Date(seconds * 1000).toISOString();
    setText(node, timeText(seconds, { ...options, ...moreOptions }));
  };
  return { node, update };
}

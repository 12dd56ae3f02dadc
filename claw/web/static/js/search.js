// Searching the chats' titles and messages. While there is a query, its results take the place of the list of chats.

import { call } from "./api.js";
import { titleOf } from "./chats.js";
import { byId, element, isComposing, setText } from "./dom.js";
import { t } from "./language.js";
import { link } from "./navigation.js";
import { state } from "./state.js";
import { timeText } from "./times.js";

const PAUSE_MS = 200; // in typing, after which the search starts
const field = byId("search");
const results = byId("results");
const older = byId("search-older");
let timer = 0;
let latest = 0;

function resultRow(place, time, ...excerpt) {
  const title = element("b", {}, titleOf(state.chats.get(place.chat)));
  const when = element("small", {}, timeText(time, { isBrief: true }));
  const anchor = link(place);
  anchor.append(element("span", { class: "result-head" }, title, when), ...excerpt);
  return element("li", {}, anchor);
}

const titleRow = (chat) => resultRow({ chat }, state.chats.get(chat).updatedAt);

function messageRow({ chat, seq, time, excerpt: [before, match, after] }) {
  const excerpt = element("span", { class: "excerpt" }, before, element("mark", {}, match), after);
  return resultRow({ chat, detail: String(seq) }, time, excerpt);
}

/** With `before`, it goes on from where the last answer ended. */
async function search(before) {
  const [mine, q] = [(latest += 1), field.value.trim()];
  byId("chats").hidden = Boolean(q);
  byId("found").hidden = !q;
  if (!before) results.replaceChildren();
  if (!q) return;
  older.hidden = true;
  setText(byId("search-status"), t("searching"));
  const query = new URLSearchParams(before ? { q, before } : { q });
  const found = await call("GET", `/search?${query}`).catch((error) => ({ error }));
  if (mine !== latest) return;
  if (found.error) return setText(byId("search-status"), found.error.message);
  const titles = before ? [] : found.chats.filter((chat) => state.chats.has(chat));
  results.append(...titles.map(titleRow), ...found.messages.map(messageRow));
  if (found.next && !found.messages.length) return search(found.next);
  setText(byId("search-status"), results.children.length ? "" : t("nothingFound"));
  older.hidden = !found.next;
  older.onclick = () => search(found.next);
}

export function startSearch() {
  field.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  };
  field.onkeydown = (event) => {
    if (event.key !== "Escape" || isComposing(event) || !field.value) return;
    event.stopPropagation(); // the drawer stays open
    field.value = "";
    search();
  };
}

// Opening, creating, renaming and deleting chats. The URL's fragment names the open one, so each tab keeps its own.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { apply, change, chatsByRecency, putEntry, report, state } from "./state.js";
import { forget } from "./storage.js";

function writeFragment() {
  const parts = [state.openId && `chat=${state.openId}`, state.inSettings && "settings"].filter(Boolean);
  history.replaceState(null, "", parts.length ? `#${parts.join("&")}` : "/");
}

/** Swaps the views at once, so that the caller can move the focus. */
export function showSettings(inSettings) {
  if (inSettings === state.inSettings) return;
  byId("chat").hidden = inSettings;
  byId("settings").hidden = !inSettings;
  change({ inSettings });
  dispatchEvent(new Event("resize")); // the composer cannot measure itself while hidden
  if (state.connection !== "connecting") writeFragment();
}

export function openChat(id) {
  if (id === state.openId) return;
  change({ openId: id, entries: new Map(), loaded: false, more: false, problem: "" });
  writeFragment();
  loadLatest();
}

/** Falls back on the newest chat when the wanted one is gone. */
export function openChatOrNewest(id) {
  openChat(state.chats.has(id) ? id : (chatsByRecency()[0]?.id ?? null));
}

export function loadLatest() {
  if (state.openId) loadPage("", [...state.entries.keys()]).catch(report);
}

export function loadEarlier() {
  loadPage(`?before=${Math.min(...state.entries.keys())}`, []).catch(report);
}

/** Loads a page of entries. Those in `outdated` that are older are dropped, since an outage may have left a gap. */
async function loadPage(query, outdated) {
  const shown = state.entries;
  const { entries, more } = await call("GET", `/chats/${state.openId}/entries${query}`);
  if (shown !== state.entries) return;
  for (const seq of outdated) if (seq < entries[0]?.seq) shown.delete(seq);
  entries.forEach(putEntry);
  change({ loaded: true, more });
}

export async function createChat() {
  const chat = await call("POST", "/chats", {});
  apply({ type: "chat", chat });
  openChat(chat.id);
  return chat.id;
}

export async function renameChat(id, title) {
  apply({ type: "chat", chat: await call("PATCH", `/chats/${id}`, { title }) });
}

export async function deleteChat(id) {
  await call("DELETE", `/chats/${id}`);
  forget(`draft.${id}`);
  apply({ type: "chat_deleted", id });
  openChatOrNewest(state.openId);
}

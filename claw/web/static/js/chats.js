// Opening, making, renaming and deleting chats. The address names the open one, so each tab keeps its own.

import { call } from "./api.js";
import { forget } from "./saved.js";
import { apply, change, chatsByRecency, putEntry, report, state } from "./state.js";

export function openChat(id) {
  if (id === state.openId) return;
  history.replaceState(null, "", id ? `#chat=${id}` : "/");
  change({ openId: id, entries: new Map(), loaded: false, more: false, problem: "" });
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

/** Entries in `outdated` go unless the page has them: after an outage, a gap could lie between the two. */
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

// Loading, creating, renaming and deleting chats.

import { call } from "./api.js";
import { t } from "./language.js";
import { navigate } from "./navigation.js";
import { apply, change, chatsByRecency, onChange, putEntry, report, state } from "./state.js";
import { forget } from "./storage.js";

let loadedInto = null; // the map of entries that was last asked for
let deletedHere = null; // the last chat that this tab deleted

export const titleOf = (chat) => chat?.title || t("untitled");

export function loadLatest() {
  loadedInto = state.entries;
  if (state.openId) loadPage("", [...state.entries.keys()]).catch(report);
}

/** Loads each chat that is opened. The newest takes the place of one that is gone. */
export function startChats() {
  onChange(() => {
    if (!state.knowsChats) return;
    const chat = state.chats.has(state.openId) ? state.openId : (chatsByRecency()[0]?.id ?? null);
    if (chat !== state.openId) {
      const isSurprise = state.openId && state.openId !== deletedHere;
      navigate({ chat, view: state.view }, { replace: true });
      if (isSurprise) change({ problem: t("chatGone") }); // or the next message would go to the wrong chat
    }
    if (loadedInto !== state.entries) loadLatest();
  });
}

export function loadEarlier() {
  return loadPage(`?before=${Math.min(...state.entries.keys())}`, []).catch(report);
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

/** Opens a new chat, or an empty one if there is one. */
export async function createChat() {
  const chat = await call("POST", "/chats?reuse", {});
  apply({ type: "chat", chat });
  navigate({ chat: chat.id });
  return chat.id;
}

export async function renameChat(id, title) {
  apply({ type: "chat", chat: await call("PATCH", `/chats/${id}`, { title }) });
}

export async function deleteChat(id) {
  deletedHere = id;
  await call("DELETE", `/chats/${id}`);
  forget(`draft.${id}`);
  apply({ type: "chat_deleted", id });
}

// The page's address. Its fragment names the open chat and the view, so each tab keeps its own, and Back works.

import { byId } from "./dom.js";
import { leaveOpenForm } from "./forms.js";
import { change, state } from "./state.js";

const VIEWS = ["chat", "changes", "overview", "settings"]; // each is the id of a <main>

/** What the address asks for. A view's `detail` is its own to read, as in `#chat=ID&changes=branch`. */
export function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.slice(1).find((name) => parts.has(name)) ?? "chat";
  return { chat: parts.get("chat"), view, detail: view === "chat" ? "" : parts.get(view) };
}

export function addressOf({ chat = state.openId, view = "chat", detail = "" }) {
  const ofView = view !== "chat" && view + (detail && `=${encodeURIComponent(detail)}`);
  const parts = [chat && `chat=${encodeURIComponent(chat)}`, ofView].filter(Boolean);
  return parts.length ? `/#${parts.join("&")}` : "/";
}

const shownAddress = () => addressOf({ view: state.view, detail: state.detail });

/** Swaps the views at once, so that the caller can move the focus. */
function show({ chat = state.openId, view = "chat", detail = "" }) {
  if (chat !== state.openId) change({ openId: chat, entries: new Map(), loaded: false, more: false, problem: "" });
  for (const name of VIEWS) byId(name).hidden = name !== view;
  if (view !== state.view) dispatchEvent(new Event("resize")); // the composer cannot measure itself while hidden
  change({ view, detail });
}

/** Goes to `{chat, view, detail}`. By default that is the open chat's messages. With `replace`, Back skips the last. */
export function navigate(place, { replace = false } = {}) {
  const isSame = addressOf(place) === shownAddress();
  history[replace || isSame ? "replaceState" : "pushState"](null, "", addressOf(place));
  show(place);
}

export function startNavigation() {
  addEventListener("popstate", () => {
    if (leaveOpenForm()) history.pushState(null, "", shownAddress());
    else show(readAddress());
  });
  show(readAddress());
}

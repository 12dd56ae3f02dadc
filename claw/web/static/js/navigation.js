// The page's address. Its fragment names the open chat and the view, so each tab keeps its own, and Back works.

import { byId, element } from "./dom.js";
import { leaveOpenForm } from "./forms.js";
import { change, state } from "./state.js";

const VIEWS = ["chat", "changes", "overview", "settings"]; // each is the id of a <main>
const listeners = [];

/** What the address asks for. A view's `detail` is its own to read, as in `#chat=ID&changes=branch`.
 * That of the chat itself is the seq of an entry to show, as in `#chat=ID&at=12`. */
export function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const view = VIEWS.slice(1).find((name) => parts.has(name)) ?? "chat";
  return { chat: parts.get("chat"), view, detail: parts.get(view === "chat" ? "at" : view) ?? "" };
}

export function addressOf({ chat = state.openId, view = "chat", detail = "" }) {
  const value = detail && `=${encodeURIComponent(detail)}`;
  const ofView = view === "chat" ? value && `at${value}` : view + value;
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

/** Calls the listener whenever the user has gone somewhere. */
export const onNavigate = (listener) => listeners.push(listener);

/** Goes to `{chat, view, detail}`, by default the open chat's messages. With `replace` it only corrects the address. */
export function navigate(place, { replace = false } = {}) {
  const isSame = addressOf(place) === shownAddress();
  history[replace || isSame ? "replaceState" : "pushState"](null, "", addressOf(place));
  go(place, replace);
}

function go(place, isQuiet) {
  const staysInPanel = state.view !== "chat" && place.view === state.view; // which then minds its own focus
  show(place);
  if (!isQuiet && !staysInPanel) for (const listener of listeners) listener();
}

/** An empty link to a place. With a modifier key it is the browser's, which opens another tab. */
export function link(place) {
  const node = element("a", { href: addressOf(place) });
  node.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(place);
  };
  return node;
}

export function startNavigation() {
  addEventListener("popstate", () => {
    if (location.hash.startsWith("#code=")) return; // a sign-in link, for which the page reloads
    if (leaveOpenForm()) history.pushState(null, "", shownAddress());
    else go(readAddress(), false);
  });
  show(readAddress());
}

// Telling a user who looks elsewhere that a task has ended or asks: in the tab's title, and by a notification.
// A hidden tab draws no frames, so this follows the events themselves.

import { titleOf } from "./chats.js";
import { byId, setText } from "./dom.js";
import { t } from "./language.js";
import { addressOf, navigate } from "./navigation.js";
import { change, onChange, state } from "./state.js";
import { load, save } from "./storage.js";

const canNotify = "Notification" in window && "serviceWorker" in navigator;
let known = new Map(); // the chats as they were at the last event
let worker = null; // a phone's browser shows notifications only through a service worker

const isNotifying = () => canNotify && Notification.permission === "granted" && load("notify") === true;
const isInView = (id) => id === state.openId && ["chat", "changes"].includes(state.view) && !document.hidden;
const isWatched = (id) => isInView(id) && document.hasFocus();

async function notify(chat, body) {
  const registration = await (worker ??= startWorker());
  const data = { chat: chat.id, address: addressOf({ chat: chat.id }) };
  // The tag makes one notification of those that several tabs show.
  const options = { body, data, tag: chat.id, renotify: true, icon: "/static/icon-192.png" };
  await registration.showNotification(titleOf(chat), options);
}

async function startWorker() {
  await navigator.serviceWorker.register("/worker.js");
  return navigator.serviceWorker.ready;
}

function noteChat(chat) {
  const before = known.get(chat.id);
  known.set(chat.id, chat);
  const asks = chat.asking && !before?.asking;
  const hasEnded = before?.task && before.task !== chat.task;
  if (isWatched(chat.id) || !(asks || hasEnded)) return;
  if (hasEnded) state.unread.add(chat.id);
  if (isNotifying()) notify(chat, t(chat.asking ? "asksYou" : "taskEnded")).catch(() => (worker = null));
}

export function noteEvent(event) {
  if (event.type === "chat") noteChat(event.chat);
  if (event.type === "hello" && known.size) event.chats.forEach(noteChat); // what happened during an outage
  if (event.type === "hello" || event.type === "chat_deleted") known = new Map(state.chats);
  drawTitle();
}

function drawTitle() {
  for (const id of state.unread) if (isWatched(id) || !state.chats.has(id)) state.unread.delete(id);
  const asking = [...state.chats.values()].find((chat) => chat.asking);
  const ended = state.chats.get([...state.unread].at(-1));
  const place = state.view === "chat" ? state.chats.get(state.openId)?.title : t(state.view);
  const news = asking ? [`(?) ${t("asksYou")}`, asking.title] : ended && [`(•) ${t("taskEnded")}`, ended.title];
  const title = [...(news || [place]), "claw"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
}

async function switchNotifications() {
  const wanted = !isNotifying();
  if (!canNotify) return change({ notificationsNote: "notificationsUnsupported" });
  const isBlocked = wanted && (await Notification.requestPermission()) !== "granted";
  if (isBlocked) return change({ notificationsNote: "notificationsBlocked" });
  save("notify", wanted);
  change({ notificationsNote: "" });
}

export function startAlerts() {
  onChange(() => {
    drawTitle();
    byId("notify").setAttribute("aria-checked", isNotifying());
    setText(byId("notify-note"), t(state.notificationsNote));
  });
  // The notification that is pressed may be another tab's, or from before a reload.
  if (canNotify) navigator.serviceWorker.onmessage = ({ data }) => navigate({ chat: data.chat });
  byId("notify").onclick = switchNotifications;
  document.addEventListener("visibilitychange", () => change());
}

// Sending messages and edits. Each waits in the browser's storage until claw has it. claw drops a repeated id, so
// resending is safe. Whatever is not sent after all goes back to the composer.

import { call } from "./api.js";
import { language, t } from "./language.js";
import { change, putEntry, report, state } from "./state.js";
import { forget, keysUnder, load, onChangeInOtherTab, save } from "./storage.js";

const RETRY_MS = 3_000;
const AT_ONCE_S = 2; // a message that leaves within this time meets the chat as its sender saw it
const STOP = /^\/\s*(stop\b|cancel(?!\s*\d)\b)/i;
let flushing = false;
let isStuck = false; // the last try failed, which the socket may not show for a while
let retry = 0;

const stored = () => keysUnder("outbox.").map(load).filter(Boolean).sort((a, b) => a.order - b.order);
const isStop = (text) => STOP.test(text.trimStart().slice(0, 40).normalize("NFKC"));
const isOfEarlierSignIn = ({ signIn = null }) => signIn !== load("signIn");

export const unsent = () => stored().filter((message) => !message.cancelled);

/** Throws if the browser has no room for the message. With `edits`, it is the new text of the message with that id. */
export const send = (chat, text, files = [], edits = null) => enqueue({ chat, text, files, edits });

/** As `send`, for the command behind a pick. Nobody has typed it, so it never goes back to the composer. */
export const sendPick = (chat, text) => enqueue({ chat, text, files: [], isPick: true });

function enqueue(content) {
  const { chat, text, edits } = content;
  const id = crypto.randomUUID();
  const order = (stored().at(-1)?.order ?? 0) + 1;
  const message = { ...content, id, order, lang: language, at: Date.now(), signIn: load("signIn") };
  if (!edits && isStop(text)) {
    message.task = state.chats.get(chat)?.task ?? "";
    message.isLate = state.connection === "offline" || isStuck;
    if (message.isLate) takeBackAll(unsent().filter((each) => each.chat === chat));
  }
  try {
    save(`outbox.${id}`, message);
  } catch {
    throw new Error(t("storageFull"));
  }
  change({ problem: "" });
  flush();
}

export const stopTask = () => send(state.openId, "/stop");
export const canCancel = (id) => load(`outbox.${id}`) !== null;

export function cancelUnsent(id) {
  const message = unsent().find((each) => each.id === id);
  if (message) takeBack(message);
  flush();
}

/** A request that seemed to fail may have arrived. So a note stays, by which claw is asked to cancel the message. */
function takeBack(message) {
  const { id, chat, order, edits } = message;
  if (edits || message.task !== undefined) forget(`outbox.${id}`);
  else save(`outbox.${id}`, { id, chat, order, cancelled: true });
  returnToComposer(message);
}

/** Each goes to the start of the draft, so the newest goes first. */
const takeBackAll = (messages) => [...messages].reverse().forEach(takeBack);

function returnToComposer({ chat, text, files, task, isPick }) {
  const isWorthKeeping = task === undefined && !isPick; // only a stop has a task
  if (isWorthKeeping) dispatchEvent(new CustomEvent("message-returned", { detail: { chat, text, files } }));
  change();
}

export async function flush() {
  if (flushing) return;
  flushing = true;
  clearTimeout(retry);
  const refused = new Set(); // their ids; they return together, so that they keep their order
  const next = () => stored().find(({ id }) => !refused.has(id));
  try {
    takeBackAll(unsent().filter(isOfEarlierSignIn)); // a new sign-in runs nothing by itself
    for (let message; (message = next()); ) {
      if (message.cancelled) await cancel(message);
      else if (!(await deliver(message))) refused.add(message.id);
    }
    isStuck = false;
  } catch {
    isStuck = true;
    retry = setTimeout(flush, RETRY_MS);
  } finally {
    flushing = false;
    for (const message of unsent().filter(({ id }) => refused.has(id)).reverse()) {
      returnToComposer(message);
      forget(`outbox.${message.id}`);
    }
  }
}

async function cancel({ id, chat }) {
  try {
    await call("POST", `/chats/${chat}/messages/${id}/cancel`, {});
  } catch (error) {
    if (!error.isFinal) throw error;
    if (error.status === 409) change({ problem: t("hadArrived") });
  }
  forget(`outbox.${id}`);
}

function post({ id, chat, text, files, edits, lang, at = Date.now(), task, isLate }) {
  if (edits) return call("PATCH", `/chats/${chat}/messages/${edits}`, { id, text });
  const waited = (Date.now() - at) / 1000;
  // A stop that names no task is for whatever has just been sent, of which the page may not have heard yet.
  const onlyFor = task || isLate || waited > AT_ONCE_S ? task : undefined;
  return call("POST", `/chats/${chat}/messages`, { id, text, files, lang, waited, task: onlyFor });
}

/** Returns false if claw refuses the message. */
async function deliver(message) {
  try {
    putEntry(await post(message));
  } catch (error) {
    if (!error.isFinal) throw error;
    report(error);
    return false;
  }
  if (unsent().some(({ id }) => id === message.id)) forget(`outbox.${message.id}`); // or it was cancelled meanwhile
  change();
  return true;
}

onChangeInOtherTab("outbox.", () => change());

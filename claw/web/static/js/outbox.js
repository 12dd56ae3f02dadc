// Sending messages and edits. Each waits in the browser's storage until claw has it. claw drops a repeated id, so
// resending is safe.

import { call } from "./api.js";
import { language } from "./language.js";
import { change, putEntry, report } from "./state.js";
import { forget, keysUnder, load, save } from "./storage.js";

const RETRY_MS = 3_000;
let flushing = false;
let retry = 0;

export function unsent() {
  return keysUnder("outbox.").map(load).filter(Boolean).sort((a, b) => a.order - b.order);
}

/** Throws if the browser has no room for the message. With `edits`, it is the new text of the message with that id. */
export function send(chat, text, files = [], edits = null) {
  const id = crypto.randomUUID();
  const order = (unsent().at(-1)?.order ?? 0) + 1;
  save(`outbox.${id}`, { id, chat, text, files, edits, order, lang: language });
  change({ problem: "" });
  flush();
}

export async function flush() {
  if (flushing) return;
  flushing = true;
  clearTimeout(retry);
  try {
    for (let message; (message = unsent()[0]); ) await deliver(message);
  } catch {
    retry = setTimeout(flush, RETRY_MS);
  } finally {
    flushing = false;
  }
}

async function deliver({ id, chat, text, files, edits, lang }) {
  try {
    const path = `/chats/${chat}/messages`;
    putEntry(await (edits ? call("PATCH", `${path}/${edits}`, { id, text }) : call("POST", path, { id, text, files, lang })));
    forget(`outbox.${id}`);
    change();
  } catch (error) {
    if (!error.isFinal) throw error;
    forget(`outbox.${id}`);
    report(error);
    dispatchEvent(new CustomEvent("message-refused", { detail: { chat, text, files } }));
  }
}

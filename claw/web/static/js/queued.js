// What can be done with a message that waits in line: add it to the running turn, edit it, or cancel it.
// One that is still in the browser's outbox can be cancelled too.

import { call } from "./api.js";
import { byId, element, isComposing, sendsOnEnter, setLabel, setText } from "./dom.js";
import { mayDiscard } from "./forms.js";
import { isCommand } from "./hints.js";
import { t } from "./language.js";
import { canCancel, cancelUnsent, send } from "./outbox.js";
import { change, report, state } from "./state.js";

const BUTTON_LOCK_MS = 3_000; // if the message still waits after a press, the buttons then work again
const unsaved = new Map(); // changed text by the message's id, so that a look at another chat loses none

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

const isTurnRunning = (chat) => [...state.live.values()].some((live) => live.chat === chat && live.state === "running");
const isOnlyWords = ({ text, files }) => !isCommand(text) && files.every((file) => file.voice);

/** Returns the row of buttons, and the form that takes the message's place while it is edited. */
export function queuedView() {
  const [add, edit, cancel, leave] = [0, 1, 2, 3].map(() => element("button", { type: "button", class: "outlined" }));
  const save = element("button", { class: "primary" });
  const field = element("textarea", { rows: 3 });
  const buttons = element("div", { class: "queue-actions" }, add, edit, cancel);
  const editor = element("form", { class: "message-editor", hidden: "" }, field, leave, save);
  let prompt = null;
  let pressed = false;

  function release() {
    pressed = false;
    change();
  }

  async function press(action, { detail }) {
    if (pressed || detail > 1) return; // the second half of a double click could land on the next message
    pressed = true;
    change({ problem: "" });
    try {
      await call("POST", `/chats/${prompt.chat}/messages/${prompt.id}/${action}`, {});
      setTimeout(release, BUTTON_LOCK_MS);
    } catch (error) {
      report(error.status === 409 ? new Error(t("noLongerWaits")) : error);
      release();
    }
  }

  async function closeUnlessChanged() {
    if (!unsaved.has(prompt.id) || (await mayDiscard())) closeEditor();
  }

  function closeEditor() {
    unsaved.delete(prompt.id);
    editor.hidden = true;
    change();
    requestAnimationFrame(() => (buttons.hidden ? byId("scroller") : edit).focus({ preventScroll: true }));
  }

  add.onclick = (event) => press("add", event);
  cancel.onclick = (event) => {
    if (prompt.state !== "sending") press("cancel", event);
    else if (event.detail <= 1) cancelUnsent(prompt.id);
  };
  leave.onclick = closeEditor;
  edit.onclick = () => {
    field.value = prompt.text;
    editor.hidden = false;
    field.focus();
    change();
  };
  field.oninput = () => {
    if (field.value === prompt.text) unsaved.delete(prompt.id);
    else unsaved.set(prompt.id, field.value);
    change();
  };
  field.onkeydown = (event) => {
    const isEscape = event.key === "Escape" && !isComposing(event);
    if (!isEscape && !sendsOnEnter(event)) return;
    event.preventDefault(); // or the same Escape would close the question that it opens
    if (isEscape) closeUnlessChanged();
    else save.click();
  };
  editor.onsubmit = (event) => {
    event.preventDefault();
    try {
      if (field.value !== prompt.text) send(prompt.chat, field.value, [], prompt.id);
      closeEditor();
    } catch {
      change({ problem: t("storageFull") });
    }
  };

  /** The editor stays open if the turn starts meanwhile, so that what was typed is not lost. */
  const update = (entry, isQueued) => {
    prompt = entry;
    if (editor.hidden && unsaved.has(prompt?.id)) [field.value, editor.hidden] = [unsaved.get(prompt.id), false];
    const isUnsent = prompt?.state === "sending" && canCancel(prompt.id);
    buttons.hidden = !(isQueued || isUnsent) || Boolean(prompt.automatic) || !editor.hidden;
    if (buttons.hidden && editor.hidden) return;
    add.hidden = isUnsent || !isOnlyWords(prompt) || !isTurnRunning(prompt.chat);
    edit.hidden = isUnsent || Boolean(prompt.about || prompt.quote);
    add.disabled = cancel.disabled = !isUnsent && (pressed || state.connection !== "online");
    setText(add, t("addToTurn"));
    setText(edit, t("editMessage"));
    setText(cancel, t("cancel"));
    if (editor.hidden) return;
    save.disabled = !field.value.trim() && !prompt.files.length;
    setText(leave, t("keepText"));
    setText(save, t("save"));
    setLabel(field, t("newText"));
  };
  return { buttons, editor, update };
}

// The message field, its draft for each chat, and the send and stop buttons.

import { hasFiles, readyFiles, setUploaded, uploaded } from "./attachments.js";
import { createChat } from "./chats.js";
import { byId, isComposing, sendsOnEnter, touchScreen } from "./dom.js";
import { closeHints, handleHintKey, takesFiles, updateHints } from "./hints.js";
import { t } from "./language.js";
import { send, stopTask } from "./outbox.js";
import { attachRecording, hasRecording } from "./recorder.js";
import { change, onChange, report, state } from "./state.js";
import { forget, load, save } from "./storage.js";
import { followLatest } from "./transcript.js";

const field = byId("message");
const narrow = matchMedia("(max-width: 480px)");
let draftChat = null;
let submitting = false;

const isEmpty = () => !field.value.trim() && !hasFiles() && !hasRecording();

function fitHeight() {
  const form = byId("composer");
  form.style.minHeight = `${form.offsetHeight}px`; // or the transcript would jump while the field is measured
  field.style.height = "auto";
  field.style.height = `${field.scrollHeight}px`;
  form.style.minHeight = "";
  byId("send").disabled = isEmpty();
}

function saveDraft() {
  fitHeight();
  try {
    if (field.value) save(`draft.${draftChat}`, field.value);
    else forget(`draft.${draftChat}`);
  } catch {
    change({ problem: t("storageFull") });
  }
}

/** What was typed while no chat was open, or in one that has just been deleted, moves into the one that opens. */
function switchDraft() {
  if (draftChat === state.openId) return;
  const isGone = draftChat === null || (state.knowsChats && !state.chats.has(draftChat));
  const carried = isGone ? field.value : "";
  if (isGone) forget(`draft.${draftChat}`);
  draftChat = state.openId;
  field.value = [load(`draft.${draftChat}`), carried].filter(Boolean).join("\n");
  saveDraft();
}

async function submit() {
  if (submitting || isEmpty()) return;
  submitting = true;
  try {
    const chat = state.openId ?? (await createChat());
    switchDraft();
    if (takesFiles()) await attachRecording(chat);
    const files = takesFiles() ? await readyFiles(chat) : [];
    if (chat !== state.openId || isEmpty()) return; // the user moved on during the upload
    send(chat, field.value, files);
    if (files.length) setUploaded(chat, []);
    field.value = "";
    saveDraft();
    closeHints();
    followLatest();
  } catch (error) {
    report(error);
  } finally {
    submitting = false;
  }
}

/** A message that was refused or cancelled returns to its own chat's draft, or to the open one if that chat is gone. */
function restore({ chat, text, files = [] }) {
  const before = (draft) => [text, draft].filter(Boolean).join("\n");
  setUploaded(chat, [...files, ...uploaded(chat)]);
  if (chat !== draftChat && state.chats.has(chat)) return save(`draft.${chat}`, before(load(`draft.${chat}`)));
  field.value = before(field.value);
  saveDraft();
}

function onKey(event) {
  if (isComposing(event)) return;
  if (handleHintKey(event)) return event.preventDefault();
  if (!sendsOnEnter(event)) return;
  event.preventDefault();
  submit();
}

function fitPlaceholder() {
  field.dataset.placeholder = narrow.matches ? "shortPlaceholder" : "placeholder";
  field.placeholder = t(field.dataset.placeholder);
}

export function startComposer() {
  narrow.onchange = fitPlaceholder;
  fitPlaceholder();
  field.value = load("draft.null") ?? "";
  fitHeight();
  onChange(() => {
    switchDraft();
    byId("send").disabled = isEmpty();
    byId("stop").hidden = !state.chats.get(state.openId)?.busy;
  });
  field.onkeydown = onKey;
  field.onblur = closeHints;
  field.oninput = () => {
    switchDraft();
    saveDraft();
    updateHints();
  };
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    if (!hasRecording()) field.focus(); // someone who speaks has no use for a phone's keyboard
    submit();
  };
  byId("stop").onclick = () => {
    stopTask();
    if (!touchScreen.matches) field.focus();
  };
  addEventListener("resize", fitHeight);
  // A /stop returns messages while it is submitted, so this waits until the submit has cleared the field.
  addEventListener("message-returned", ({ detail }) => queueMicrotask(() => restore(detail)));
}

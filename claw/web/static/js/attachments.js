// The files attached to the next message, by paste, drop or the file dialog. Each chat's are saved like its draft.

import { request } from "./api.js";
import { createChat } from "./chats.js";
import { byId, element, icon, keyedList, setLabel, setText } from "./dom.js";
import { sizeText } from "./file.js";
import { t } from "./language.js";
import { change, onChange, report, state } from "./state.js";
import { forget, load, onChangeInOtherTab, save } from "./storage.js";

const MAX_FILES = 16;
const MAX_BYTES = 25 * 2 ** 20;
const pending = new Set(); // uploads that run or have failed
let lastUpload = Promise.resolve(); // one at a time, which keeps their order

export const uploaded = (chat) => load("files")?.[chat] ?? [];
const pendingIn = (chat) => [...pending].filter((upload) => upload.chat === chat);
const chipsOf = (chat) => [...uploaded(chat), ...pendingIn(chat)];

export function setUploaded(chat, files) {
  const all = Object.entries({ ...load("files"), [chat]: files });
  const kept = all.filter(([id, list]) => list.length && state.chats.has(id));
  if (kept.length) save("files", Object.fromEntries(kept));
  else forget("files");
  change();
}

/** Throws unless the files are all there: a prompt must not go without one that the user meant it to have. */
export async function readyFiles(chat) {
  if (pendingIn(chat).length) await lastUpload;
  if (pendingIn(chat).length) throw new Error(t("filesNotReady"));
  return uploaded(chat);
}

/** Returns the file as a message names it. */
export async function uploadFile(chat, name, body, signal) {
  return (await request("POST", `/chats/${chat}/files?${new URLSearchParams({ name })}`, { body, signal })).json();
}

async function transfer(upload, file) {
  const { chat, name, removal } = upload;
  try {
    const saved = await uploadFile(chat, name, file, removal.signal);
    setUploaded(chat, [...uploaded(chat), saved]);
    pending.delete(upload);
  } catch (error) {
    upload.error = error.status ? error.message : t("uploadFailed");
  }
  change();
}

async function attach(files) {
  if (!files.length) return;
  const chat = state.openId ?? (await createChat());
  requireRoom(chat, files.length);
  for (const file of files) {
    const upload = { id: crypto.randomUUID(), chat, name: file.name, removal: new AbortController() };
    pending.add(upload);
    if (file.size > MAX_BYTES) upload.error = t("fileTooLarge", { limit: MAX_BYTES / 2 ** 20 });
    else lastUpload = lastUpload.then(() => transfer(upload, file));
  }
  change({ problem: "" });
  byId("message").focus();
}

function chipView(chip) {
  const note = element("small", { role: "status" });
  const remove = element("button", { type: "button", class: "square" }, icon("close"));
  const caption = element("div", {}, element("span", { class: "file-name" }, chip.name), note);
  const node = element("li", { class: "chip" }, icon(chip.voice ? "mic" : "file"), caption, remove);
  remove.onclick = () => {
    chip.removal?.abort();
    pending.delete(chip);
    setUploaded(state.openId, uploaded(state.openId).filter(({ id }) => id !== chip.id));
    change({ problem: "" });
    byId("message").focus();
  };
  const update = () => {
    node.dataset.state = chip.error ? "failed" : chip.removal ? "uploading" : "ready";
    setText(note, chip.error ?? (chip.removal ? t("uploading") : sizeText(chip.size)));
    setLabel(remove, t("removeFile", chip));
  };
  return { node, update };
}

/** Throws unless the chat's next message can take so many more files. */
export function requireRoom(chat, count) {
  if (chipsOf(chat).length + count > MAX_FILES) throw new Error(t("tooManyFiles", { limit: MAX_FILES }));
}

export const hasFiles = () => chipsOf(state.openId).length > 0;

function acceptDrops(onFiles) {
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (on) => byId("composer").classList.toggle("dropping", on);
  document.ondragover = (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(true);
  };
  document.ondragleave = () => highlight(false);
  document.ondrop = (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(false);
    onFiles(event.dataTransfer.files);
  };
}

export function startAttachments() {
  const showChips = keyedList(byId("attachments"), (chip) => chip.id, chipView);
  const onFiles = (files) => state.view !== "chat" || attach([...files]).catch(report);
  const fileInput = byId("file-input");
  onChange(() => showChips(chipsOf(state.openId)));
  onChangeInOtherTab("files", () => change());
  byId("attach").onclick = () => fileInput.click();
  fileInput.onchange = () => {
    onFiles(fileInput.files);
    fileInput.value = "";
  };
  document.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs put a picture of the copied text beside the text, and the text is what was meant.
    if (!files.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    onFiles(files);
  });
  acceptDrops(onFiles);
}

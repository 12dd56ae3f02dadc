// A file in the transcript: a picture, a voice note or a download. Fetching it needs the bearer secret, so it arrives as a blob.

import { request } from "./api.js";
import { element, icon, setLabel, setText } from "./dom.js";
import { t } from "./language.js";
import { change, onChange, report } from "./state.js";

const DOWNLOAD_LIFETIME_MS = 60_000;
const pictures = new Map(); // the blob URL of each <img>

export function sizeText(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** A blob has this page's origin, so its type is never one that a browser would run. */
async function blobUrl(path, rasterType) {
  const bytes = await (await request("GET", path)).blob();
  return URL.createObjectURL(bytes.slice(0, bytes.size, rasterType || "application/octet-stream"));
}

export async function saveAs(path, name) {
  const href = await blobUrl(path);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

async function pictureOf(path, { name, picture }) {
  const href = await blobUrl(path, picture);
  const image = element("img", { src: href, alt: name });
  const link = element("a", { href, target: "_blank" }, image);
  pictures.set(image, href);
  image.onload = () => change(); // the transcript has grown
  image.onerror = () => link.remove();
  return link;
}

export function releasePictures() {
  onChange(() => {
    for (const [image, href] of pictures) {
      if (image.isConnected) continue;
      URL.revokeObjectURL(href);
      pictures.delete(image);
    }
  });
}

export function fileView(chat, file) {
  const path = `/chats/${chat}/files/${file.id}`;
  const note = element("small");
  const name = element("span", { class: "file-name" });
  const button = element("button", {}, icon(file.voice ? "mic" : "save"), name, note);
  const node = element("div", { class: "file" }, button);
  const update = () => {
    setText(name, file.voice ? t("voiceNote") : file.name);
    setText(note, button.disabled ? t("fileExpired") : sizeText(file.size));
    setLabel(button, t(button.disabled ? "namedFileExpired" : "download", file));
  };
  const fail = (error) => {
    if (error.status !== 410) return report(error);
    button.disabled = true;
    update();
  };
  const loadOrCheck = async () => (file.picture ? node.prepend(await pictureOf(path, file)) : request("HEAD", path));
  const watcher = new IntersectionObserver((changes) => {
    if (!changes.some(({ isIntersecting }) => isIntersecting)) return;
    watcher.disconnect();
    loadOrCheck().catch(fail);
  });
  watcher.observe(node);
  button.onclick = () => saveAs(path, file.name).catch(fail);
  return { node, update };
}

// The lines above the files: how much has changed, or why nothing is listed, and the patch to copy or download.

import { request } from "../api.js";
import { element, setText, touchScreen } from "../dom.js";
import { saveAs } from "../file.js";
import { t } from "../language.js";
import { markdownView } from "../markdown.js";
import { change, report, state } from "../state.js";
import { iconButton } from "./controls.js";
import { counts } from "./files.js";
import { pathIn } from "./listing.js";

const COPIED_MS = 2_000;

function headline(listing, error) {
  if (error) return error.message;
  if (!listing) return state.connection === "offline" ? "" : t(state.openId ? "changes.loading" : "changes.noChat");
  const { failed, count, kind, chosen, uncommitted } = listing;
  const of = kind === "chat" && !uncommitted ? "tasks" : kind;
  if (failed) return "";
  return t(count ? `changes.${count === 1 ? "one" : "some"}.${of}` : `changes.none.${of}`, { count, base: chosen });
}

export function summaryView(files) {
  let listing = null;
  let isCopied = false;
  const words = element("p", { role: "status" });
  const copy = iconButton("copy", "changes.copy", copyPatch);
  const download = iconButton("save", "changes.download", () => saveAs(pathIn(listing), "changes.diff").catch(report));
  const fold = Object.assign(element("button", { class: "quiet" }), { onclick: files.toggleAll });
  const [hint, note] = [element("p", { id: "changes-hint" }), markdownView()];
  const line = element("div", { id: "changes-summary" }, words, copy, download);
  const tools = element("div", { id: "changes-tools" }, hint, fold);
  note.node.id = "changes-note";

  /** Safari lets a page copy only during the click, so the clipboard is given the text that is still to come. */
  async function copyPatch() {
    let refusal = null;
    const asText = async (answer) => new Blob([await answer.blob()], { type: "text/plain" });
    const text = request("GET", pathIn(listing)).then(asText);
    text.catch((error) => (refusal = error));
    try {
      await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    } catch {
      return report(refusal ?? new Error(t("changes.copyRefused")));
    }
    const showCopied = (isShown) => {
      isCopied = isShown;
      change();
    };
    showCopied(true);
    setTimeout(showCopied, COPIED_MS, false);
  }

  function update(shown, error) {
    listing = shown;
    const hasFiles = listing?.count > 0;
    const sizes = hasFiles && !error ? [" ", counts(listing)] : [];
    const parts = isCopied ? [t("changes.copied")] : [headline(listing, error), ...sizes];
    if (words.textContent !== parts.map((part) => part.textContent ?? part).join("")) words.replaceChildren(...parts);
    line.classList.toggle("empty", !hasFiles);
    [copy.hidden, download.hidden, tools.hidden] = [!listing?.copyable, !hasFiles, !hasFiles];
    setText(hint, t(touchScreen.matches ? "changes.touchHint" : "changes.keysHint"));
    setText(fold, t(files.isAnyOpen() ? "changes.closeAll" : "changes.openAll"));
    note.update(listing?.note ?? "");
  }

  return { nodes: [line, note.node, tools], update };
}

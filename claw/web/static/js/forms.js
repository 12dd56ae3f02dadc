// Keeps what was typed from being lost. Escape, Back, Cancel and closing the tab all ask first.

import { confirmed } from "./confirm.js";
import { isComposing } from "./dom.js";
import { t } from "./language.js";

let openForm = null; // forms are modal, so there is one at most

export const mayDiscard = () => confirmed(t("discardQuestion"), t("discardHelp"), t("discard"));

/** Calls `erase` once the dialog has closed for good. It waits, since `showForm` may reopen one that Back closed. */
export function afterClosing(dialog, erase) {
  dialog.addEventListener("close", () => setTimeout(() => dialog.open || erase()));
}

/** Shows a dialog that holds a form. Returns what its Cancel button calls. After a save, close the dialog itself. */
export function showForm(dialog, isChanged) {
  async function leave() {
    if (!isChanged() || (await mayDiscard())) dialog.close();
  }
  // A browser lets a page refuse only one request to close in a row, so the key is taken before it makes one.
  dialog.onkeydown = (event) => {
    if (event.key !== "Escape" || isComposing(event)) return;
    event.preventDefault();
    leave();
  };
  dialog.oncancel = (event) => {
    if (event.target !== dialog) return;
    event.preventDefault();
    if (event.cancelable || !isChanged()) leave();
    else dialog.addEventListener("close", () => dialog.showModal(), { once: true }); // a phone's Back, twice
  };
  openForm = { dialog, isChanged, leave };
  dialog.showModal();
  return leave;
}

/** Closes the topmost dialog as its Cancel button does. Returns whether one was open. */
export function leaveOpenForm() {
  const other = [...document.querySelectorAll("dialog[open]")].findLast((dialog) => dialog !== openForm?.dialog);
  if (other) other.close();
  else if (openForm?.dialog.open) openForm.leave();
  else return false;
  return true;
}

addEventListener("beforeunload", (event) => {
  if (openForm?.dialog.open && openForm.isChanged()) event.preventDefault();
});

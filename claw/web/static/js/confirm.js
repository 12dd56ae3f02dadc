// The dialog that asks for confirmation before a risky action.

import { byId, setText } from "./dom.js";

export function confirmed(question, help, action, tone = "danger") {
  const dialog = byId("confirm");
  setText(byId("confirm-title"), question);
  setText(byId("confirm-help"), help);
  setText(byId("confirm-yes"), action);
  byId("confirm-yes").className = tone;
  dialog.returnValue = "";
  // Left to the browser, Escape could close the form beneath this dialog as well.
  dialog.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    dialog.close();
  };
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

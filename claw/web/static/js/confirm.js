// The dialog that asks for confirmation before a risky action.

import { byId, setText } from "./dom.js";

export function confirmed(question, help, action, tone = "danger") {
  const dialog = byId("confirm");
  setText(byId("confirm-title"), question);
  setText(byId("confirm-help"), help);
  setText(byId("confirm-yes"), action);
  byId("confirm-yes").className = tone;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

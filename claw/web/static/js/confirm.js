// A question that must be answered before something drastic happens.

import { byId, setText } from "./dom.js";

export function confirmed(question, help, action, look = "danger") {
  const dialog = byId("confirm");
  setText(byId("confirm-title"), question);
  setText(byId("confirm-help"), help);
  setText(byId("confirm-yes"), action);
  byId("confirm-yes").className = look;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

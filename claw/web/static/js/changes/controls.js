// The panel's buttons, headings and dialogs, whose words follow the page's language by themselves.

import { element, icon, setLabel } from "../dom.js";
import { t } from "../language.js";

export const worded = (tag, key, attributes = {}) => element(tag, { ...attributes, "data-text": key }, t(key));

export function textButton(key, look, onclick) {
  return Object.assign(worded("button", key, { type: "button", class: look }), { onclick });
}

export function iconButton(name, key, onclick) {
  const button = element("button", { type: "button", class: "square", "data-label": key }, icon(name));
  setLabel(button, t(key));
  return Object.assign(button, { onclick });
}

/** Adds a dialog to the page. Ctrl+Enter or ⌘+Enter submits its form, since Enter makes a new line in its field. */
export function formDialog(id, heading, parts, submit) {
  const form = element("form", { novalidate: "" }, Object.assign(heading, { id: `${id}-title` }), ...parts);
  const dialog = element("dialog", { id, class: "changes-dialog", "aria-labelledby": heading.id }, form);
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  form.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  };
  document.body.append(dialog);
  return dialog;
}

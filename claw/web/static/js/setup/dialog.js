// The one dialog of this part of Settings, and the fields of its forms.

import { element, isComposing, setText } from "../dom.js";
import { afterClosing, showForm } from "../forms.js";
import { t } from "../language.js";
import { noticeNode, showNotice } from "../settings/notice.js";
import { errorNotice } from "./api.js";

const dialog = element("dialog", { id: "setup-dialog", "aria-labelledby": "setup-dialog-title" });
document.body.append(dialog);
afterClosing(dialog, () => dialog.replaceChildren()); // a typed secret must not stay in the page

/** Resolves when the dialog is next closed. */
export const closing = () => new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));

export function button(label, onclick, look = "outlined") {
  return Object.assign(element("button", { type: "button", class: look }, label), { onclick });
}

/** A labelled input, with its help, its error, and buttons that fill it in. `options` are [value, label] pairs. */
export function field(name, { label, help = "", value = "", options, tall, half, ...attributes }) {
  const id = `setup-${name}`;
  const hint = element("small", { id: `${id}-help` }, help);
  const error = element("small", { id: `${id}-error`, class: "field-error", role: "alert" });
  const suggestions = element("div", { class: "suggestions" });
  const input = element(options ? "select" : tall ? "textarea" : "input", {
    id, name, "aria-describedby": `${error.id} ${hint.id}`,
    autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: false, ...attributes,
  });
  input.append(...(options ?? []).map(([key, text]) => new Option(text, key)));
  input.value = value;
  const control = options ? element("span", { class: "select" }, input) : input;
  const caption = element("label", { for: id }, label);
  const node = element("div", { class: half ? "field" : "field wide" }, caption, control, error, suggestions, hint);
  const fill = (text) => {
    input.value = text;
    input.focus();
    input.dispatchEvent(new Event("input"));
  };
  function setError(text) {
    setText(error, text);
    if (text) input.setAttribute("aria-invalid", true);
    else input.removeAttribute("aria-invalid");
  }
  input.addEventListener("input", () => setError(""));
  return {
    name, node, input, setError,
    /** For a field outside a form that is submitted. */
    pressesOnEnter(target) {
      input.onkeydown = (event) => {
        if (event.key !== "Enter" || isComposing(event)) return;
        event.preventDefault();
        target.click();
      };
    },
    isChanged: () => input.value !== value,
    suggest: (pairs) => suggestions.replaceChildren(...pairs.map(([text, shown]) => button(shown, () => fill(text)))),
    lock(variable) {
      input.disabled = true;
      setText(hint, t("setup.overridden", { variable }));
    },
  };
}

/**
 * Shows the dialog, in place of whatever it showed. `fields` returns the form's present fields.
 * With `submit` it is a form, whose button says `action`. A refusal is shown at its field, and nothing is cleared.
 */
export function showDialog({ title, body, fields = () => [], submit, action }) {
  const heading = element("h2", { id: "setup-dialog-title", tabindex: -1 }, title);
  const notice = noticeNode();
  const cancel = button(t(submit ? "cancel" : "close"));
  const save = submit && element("button", { class: "primary" }, action);
  const buttons = element("div", { class: "dialog-buttons" }, cancel, save ?? "");
  const form = element("form", { novalidate: "" }, heading, element("div", { class: "dialog-body" }, ...body), notice, buttons);
  let saving = null;

  /** Runs a step, and shows why it failed. */
  async function attempt(step, meanwhile = t("setup.working")) {
    for (const each of fields()) each.setError("");
    showNotice(notice, { text: meanwhile });
    try {
      await step();
      showNotice(notice, null);
    } catch (error) {
      const wrong = fields().find(({ name, node }) => name === error.details?.field && node.isConnected);
      wrong?.setError([error.message, error.details.more].filter(Boolean).join("\n"));
      wrong?.input.focus();
      wrong?.node.scrollIntoView({ block: "nearest" });
      showNotice(notice, wrong ? null : errorNotice(error));
    }
  }

  const isShown = () => dialog.open && form.isConnected;
  const view = { attempt, isShown, save, close: () => isShown() && dialog.close() };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (submit) saving ??= attempt(() => submit(view)).finally(() => (saving = null));
  };
  dialog.replaceChildren(form);
  cancel.onclick = showForm(dialog, () => fields().some((each) => each.isChanged()));
  heading.focus();
  return view;
}

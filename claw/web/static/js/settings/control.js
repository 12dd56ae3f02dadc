// One labelled control of the profile editor.

import { element } from "../dom.js";
import { t } from "../language.js";

function checkboxes({ key, boxes: values }, caption, help) {
  const inputs = values.map((value) => element("input", { type: "checkbox", name: key, value }));
  const labels = inputs.map((input) => element("label", { class: "box" }, input, t(`${key}.${input.value}`)));
  return {
    node: element("fieldset", {}, element("legend", {}, caption), ...labels, help),
    input: inputs[0],
    get: () => inputs.filter((input) => input.checked).map((input) => input.value),
    set: (shown) => inputs.forEach((input) => (input.checked = shown.includes(input.value))),
  };
}

function singleInput({ key, options, tall, code, inputmode = "text" }, caption, help) {
  const input = element(options ? "select" : tall ? "textarea" : "input", {
    id: `field-${key}`, name: key, class: code ? "mono" : "", inputmode, "aria-describedby": help.id,
    autocomplete: "off", autocapitalize: "off", spellcheck: false,
  });
  input.append(...(options ?? []).map((value) => new Option(t(`${key}.${value}`), value)));
  const wrapper = options ? element("span", { class: "select" }, input) : input;
  return {
    node: element("div", {}, element("label", { for: input.id }, caption), wrapper, help),
    input,
    get: () => input.value,
    set: (shown) => (input.value = shown),
  };
}

export function control(field, value) {
  const help = element("small", { id: `help-${field.key}` }, t(`help.${field.key}`));
  const { node, input, get, set } = (field.boxes ? checkboxes : singleInput)(field, t(`field.${field.key}`), help);
  node.className = field.half ? "field" : "field wide";
  set(field.show(value));
  const first = JSON.stringify(get());
  return {
    field, node, input,
    isChanged: () => JSON.stringify(get()) !== first,
    read: (saved) => field.read(get(), saved),
    write: (next) => set(field.show(next)),
  };
}

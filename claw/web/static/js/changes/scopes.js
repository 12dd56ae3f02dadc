// Choosing what the panel shows: the chat, one of its turns, or its branch against another.

import { element, setOptions, setText, shortened } from "../dom.js";
import { t } from "../language.js";
import { navigate } from "../navigation.js";
import { timeText } from "../times.js";
import { textButton } from "./controls.js";
import { askedScope, SCOPES } from "./listing.js";

const QUOTED = 60; // characters

export function turnLabel({ time, quote, undone }) {
  const words = shortened(quote, QUOTED);
  return [timeText(time), undone && t("changes.undone"), words].filter(Boolean).join(" · ");
}

export function scopesView() {
  const go = (detail) => navigate({ view: "changes", detail });
  const buttons = SCOPES.map((kind) => textButton(`changes.scope.${kind}`, "", () => go(kind === "chat" ? "" : kind)));
  const [label, select] = [element("span"), element("select")];
  const choice = element("label", { id: "changes-choice" }, label, element("span", { class: "select" }, select));
  const group = element("div", { id: "changes-scopes", role: "group" }, ...buttons);
  select.onchange = () => go(`${askedScope().kind}:${select.value}`);

  function update(folder) {
    const { kind, detail } = askedScope();
    group.ariaLabel = t("changes.scopes");
    for (const [index, button] of buttons.entries()) button.setAttribute("aria-pressed", SCOPES[index] === kind);
    const options = {
      turn: () => folder?.turns.map((turn) => [turn.id, turnLabel(turn)]),
      branch: () => folder?.bases.map((name) => [name, name]),
    }[kind]?.() ?? [];
    choice.hidden = !options.length;
    setText(label, t(`changes.choose.${kind}`));
    const chosen = detail.slice(kind.length + 1) || options[0]?.[0];
    const isListed = options.some(([value]) => value === chosen);
    if (options.length) setOptions(select, isListed ? options : [[chosen, chosen], ...options], chosen);
  }

  return { nodes: [group, choice], update };
}

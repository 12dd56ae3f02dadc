// One thing that the agent did: a row that unfolds to its output or diff.

import { element, icon, setText } from "./dom.js";
import { t } from "./language.js";

const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };

function diffLines(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  return lines.map((line) => element("span", { class: `line ${DIFF_CLASSES[line[0]] ?? ""}` }, `${line}\n`));
}

export function stepView({ kind }) {
  const kindName = element("span", { class: "unseen" });
  const label = element("span", { class: "step-label" });
  const outcome = element("span", { class: "step-outcome" });
  const output = element("pre", { tabindex: 0 });
  const summary = element("summary", {}, icon(kind), kindName, label, outcome, icon("fold"));
  const node = element("details", { class: "step", "data-kind": kind }, summary, output);
  let shown = null;
  const update = (step) => {
    node.dataset.status = step.status;
    setText(kindName, t(`step.${kind}`));
    setText(label, step.label);
    setText(outcome, t(`state.${step.status}`));
    const detail = step.detail || t("noOutput");
    if (detail === shown) return;
    shown = detail;
    output.replaceChildren(...(kind === "file" ? diffLines(detail) : [detail]));
  };
  return { node, update };
}

// One step of the agent's, such as a command or an edit: a row that expands to show its output or diff.

import { element, icon, setText } from "./dom.js";
import { t } from "./language.js";
import { copyButton } from "./markdown.js";

const DIFF_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };
const FILE_HEADER = /^(--- a\/|\+\+\+ b\/|(---|\+\+\+) \/dev\/null$)/;
const SHELL_WRAPPER = /^\S*\/(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"\\]*)"|(\S+))$/;

/** Drops a file's folders and a command's shell wrapper, which would fill a phone's row. The tooltip has it all. */
function shortLabel({ kind, label }) {
  if (kind === "file") return label.split(", ").map((path) => path.split("/").at(-1)).join(", ");
  return SHELL_WRAPPER.exec(label)?.slice(1).find(Boolean) ?? label;
}

/** Some agents give a file's plain content, where a leading "-" removes nothing. */
const isDiff = (kind, detail) => kind === "file" && /^@@ /m.test(detail);

/** Whether it is whole and names its file, so that `git apply` takes it. */
const isPatch = ({ kind, detail, cut }) => kind === "file" && !cut && /^(diff --git |--- .*\n\+\+\+ )/.test(detail);

function diffLines(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const classOf = (line) => (FILE_HEADER.test(line) ? "hunk" : (DIFF_CLASSES[line[0]] ?? ""));
  return lines.map((line) => element("span", { class: `line ${classOf(line)}` }, `${line}\n`));
}

export function stepView({ kind }) {
  const kindName = element("span", { class: "visually-hidden" });
  const label = element("span", { class: "step-label" });
  const outcome = element("span", { class: "step-outcome" });
  const output = element("pre", { tabindex: 0 });
  const summary = element("summary", {}, icon(kind), kindName, label, outcome, icon("fold"));
  const note = element("p", { class: "step-note" });
  const copy = copyButton("copyDiff", () => shown);
  const body = element("div", { class: "step-body" }, note, copy, output);
  const node = element("details", { class: "step", "data-kind": kind }, summary, body);
  let shown = null;
  const update = (step) => {
    node.dataset.status = step.reason || step.status;
    setText(kindName, t(`step.${kind}`));
    setText(label, shortLabel(step));
    label.title = step.label;
    setText(outcome, t(`state.${node.dataset.status}`));
    setText(note, t(`cut.${step.cut}`));
    copy.hidden = !isPatch(step);
    const detail = step.detail || t("noOutput");
    if (detail === shown) return;
    shown = detail;
    output.replaceChildren(...(isDiff(kind, detail) ? diffLines(detail) : [detail]));
  };
  return { node, update };
}

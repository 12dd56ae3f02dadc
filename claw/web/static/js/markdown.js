// Shows the HTML that the server rendered and made safe. This is the only place where markup enters the page.

import { announce, element, icon, setLabel } from "./dom.js";
import { t } from "./language.js";
import { change } from "./state.js";

const COPIED_MS = 1_500;
// The browser takes minutes to draw thousands of accents on one letter, so such a run gets places to break.
const PILED_ACCENTS = /\p{M}{32}/gu;
const DIFF_START = /^(diff --git |--- .*\n\+\+\+ |@@ -\d)/m;
const DIFF_END = /^([ +\\-]|$)/; // its last line, which may be an empty line of context that has lost its space
const WIDE_CHARACTERS = /[\u2e80-\ud7af\uf900-\ufaff\uff00-\uff60]/g;
const LEAST_COLUMN_EM = 10;

/** A diff applies only if its last line is ended. Anything else is left open, or a pasted command would run at once. */
function forClipboard(text) {
  const open = text.replace(/\n$/, "");
  const isDiff = DIFF_START.test(open) && DIFF_END.test(open.slice(open.lastIndexOf("\n") + 1));
  return isDiff ? `${open}\n` : open;
}

export function copyButton(label, textOf) {
  const button = element("button", { class: "square copy", "data-label": label }, icon("copy"));
  setLabel(button, t(label));
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(forClipboard(textOf()));
    } catch {
      return change({ problem: t("copyRefused") });
    }
    announce(t("copied"));
    button.replaceChildren(icon("check"));
    setTimeout(() => button.replaceChildren(icon("copy")), COPIED_MS);
  };
  return button;
}

function wrap(node, wrapper) {
  node.replaceWith(wrapper);
  wrapper.append(node);
}

/** Chinese may break after any character, so a narrow screen would squeeze its column to one or two of them. */
function keepReadable(cell) {
  const wide = cell.textContent.match(WIDE_CHARACTERS)?.length;
  if (wide) cell.style.minWidth = `${Math.min((cell.textContent.length + wide) / 2, LEAST_COLUMN_EM)}em`;
}

/** Gives code its header, and lets wide code and tables scroll by keyboard. */
export function decorate(root) {
  for (const pre of root.querySelectorAll("pre")) {
    const name = pre.firstElementChild?.className.match(/language-(\S+)/)?.[1] ?? "";
    const copy = copyButton("copyCode", () => pre.textContent);
    pre.tabIndex = 0;
    wrap(pre, element("div", { class: "code" }, element("div", { class: "code-head" }, element("span", {}, name), copy)));
  }
  for (const table of root.querySelectorAll("table")) wrap(table, element("div", { class: "table", tabindex: 0 }));
  root.querySelectorAll("td").forEach(keepReadable);
}

/** A view of rendered Markdown. Unchanged blocks keep their nodes while an answer streams in. */
export function markdownView() {
  const node = element("div", { class: "markdown" });
  let source = "";
  let shown = [];
  const update = (html) => {
    if (html === source) return;
    source = html;
    const template = element("template");
    template.innerHTML = html.replace(PILED_ACCENTS, "$&<wbr>");
    const blocks = [...template.content.children];
    const markup = blocks.map((block) => block.outerHTML);
    let same = 0;
    while (same < markup.length && markup[same] === shown[same]) same += 1;
    while (node.children.length > same) node.lastChild.remove();
    const fresh = new DocumentFragment();
    fresh.append(...blocks.slice(same));
    decorate(fresh);
    node.append(fresh);
    shown = markup;
  };
  return { node, update };
}

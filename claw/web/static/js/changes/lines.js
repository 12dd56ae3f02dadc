// The lines of one file's diff, with the comments under them. They are one tab stop, and the arrow keys move in it.

import { element, icon, setText } from "../dom.js";
import { numberOf } from "./comments.js";
import { worded } from "./controls.js";

const KINDS = { "+": "added", "-": "removed", " ": "unchanged" };
const SIGNS = { "+": "+", "-": "−", " ": "" };
const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };

/** The text in its colours, with the stretch marked in which it differs. claw counts in whole characters. */
function piecesOf({ text, colours, differs }) {
  const characters = [...text];
  const [from, to] = differs && differs[1] - differs[0] < characters.length ? differs : [0, 0];
  const pieces = [];
  let start = 0;
  for (const [length, name] of colours ?? [[characters.length, ""]]) {
    const end = start + length;
    for (const cut of [from, to, end]) {
      if (cut <= start || cut > end) continue;
      const [words, isMarked] = [characters.slice(start, cut).join(""), start >= from && start < to];
      pieces.push(name || isMarked ? element(isMarked ? "mark" : "span", { class: name }, words) : words);
      start = cut;
    }
  }
  return pieces;
}

function rowOf(line) {
  if (line.sign === "\\") return worded("div", "changes.noNewline", { class: "remark" });
  if (line.sign === "@") return element("div", { class: "hunk" }, `@${line.text}`);
  return element(
    "div",
    { class: `diff-line ${KINDS[line.sign]}`, role: "button", tabindex: -1 },
    element("span", { class: "number" }, String(numberOf(line))),
    element("span", { class: "sign" }, SIGNS[line.sign]),
    element("code", {}, ...piecesOf(line)),
  );
}

/** `onPick(line, id)` is called when a line is chosen, or the comment with that id under it. */
export function linesView(onPick) {
  const node = element("div", { class: "code lines", role: "group", "aria-describedby": "changes-hint" });
  const lines = [];
  const [rows, linesByRow] = [new Map(), new WeakMap()];
  const notes = new Map(); // the node of each comment, by its id
  let stop = null;

  function moveStop(row) {
    if (stop) stop.tabIndex = -1;
    stop = row;
    row.tabIndex = 0;
  }

  /** A comment may be gone when its editor closes, so the focus goes to the line first. */
  function pick(row) {
    const line = linesByRow.get(row);
    rows.get(line).focus({ preventScroll: true });
    onPick(line, row.dataset.comment);
  }

  node.addEventListener("focusin", ({ target }) => moveStop(target));
  node.onclick = ({ target }) => {
    const row = target.closest("[role=button]");
    const isSelecting = !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
    if (row && !isSelecting) pick(row);
  };
  node.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in STEPS) {
      const all = [...node.querySelectorAll("[role=button]")];
      all[Math.max(0, Math.min(all.length - 1, all.indexOf(event.target) + STEPS[event.key]))].focus();
    } else if (event.key === "Enter" || event.key === " ") pick(event.target);
    else return;
    event.preventDefault();
  };

  /** Returns the first of the new lines that can take the focus. */
  function append(more) {
    const added = more.map(rowOf);
    for (const [index, line] of more.entries()) {
      rows.set(line, added[index]);
      linesByRow.set(added[index], line);
    }
    lines.push(...more);
    node.append(...added);
    node.style.setProperty("--digits", String(Math.max(...lines.slice(-50).map((line) => numberOf(line) ?? 0))).length);
    const first = added.find((row) => row.matches(".diff-line"));
    if (first && !stop) moveStop(first);
    return first;
  }

  /** `placed` are pairs of a comment and its line. */
  function showComments(placed) {
    for (const [id, note] of notes) {
      if (placed.some(([comment]) => comment.id === id)) continue;
      if (note === stop) moveStop(rows.get(linesByRow.get(note)));
      note.remove();
      notes.delete(id);
    }
    for (const [{ id, text }, line] of placed) {
      const attributes = { class: "line-comment", role: "button", tabindex: -1, "data-comment": id };
      const note = notes.get(id) ?? element("div", attributes, icon("comment"), element("span"));
      notes.set(id, note);
      if (linesByRow.get(note) !== line) rows.get(line).after(note);
      linesByRow.set(note, line);
      setText(note.lastChild, text);
    }
  }

  return { node, lines, append, showComments };
}

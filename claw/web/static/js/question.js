// A question from claw: its buttons while it is open, and then its outcome. No task waits for an optional one.

import { call } from "./api.js";
import { announce, element, setLabel, setText } from "./dom.js";
import { t } from "./language.js";
import { markdownView } from "./markdown.js";
import { navigate } from "./navigation.js";
import { change, report, state } from "./state.js";

const BUTTON_LOCK_MS = 3_000; // if a press settles nothing, the buttons then work again
const MENU = /^\/(access|agent|branch|model|project|switch|schedule(?! confirm))\b/;
const REMOVAL = /^\/branch remove /;
const LOOK = /^\/(diff|race diff|schedule show|check$)/; // it changes nothing, so the other buttons stay in use
const DIFF_OF_TURN = /^\/diff ~([0-9a-f]+)$/; // the Changes panel shows that, so nothing is sent
const LONG_LABEL = 22; // columns, of which a Chinese character takes two; two such buttons fill a phone's row

const isLong = ({ label }) => label.replace(/[^\0-\u2e7f]/gu, "..").length > LONG_LABEL;

/** `onPress` is called before a press is sent. It returns what to call once claw has taken it. */
export function questionView({ chat, id, buttons, optional, quote }, { onPress } = {}) {
  const body = markdownView();
  const listsFiles = buttons.every(({ command }) => command.startsWith("/diff "));
  const buttonNodes = buttons.map(choice);
  const groupFor = (number) => element("div", { class: "choices" }, ...buttonNodes.filter((_, index) => (buttons[index].column ?? 0) === number));
  // The first has the question's own buttons. Each further one goes in a column, such as a race's entrant.
  const groups = Array.from({ length: 1 + Math.max(0, ...buttons.map(({ column }) => column ?? 0)) }, (_, number) => groupFor(number));
  const [choices] = groups;
  choices.classList.toggle("stacked", buttons.some(isLong));
  const outcome = element("p", { class: "outcome" });
  // The card takes the focus when its buttons go. No button gets it by itself, or a stray Enter could approve.
  const node = element("div", { class: "question", role: "group", tabindex: -1 }, body.node, choices, outcome);
  node.classList.toggle("optional", optional);
  if (quote) node.prepend(element("blockquote", { class: "quote" }, quote));
  const pressed = new Set();
  const isLocked = (command) => [...pressed].some((each) => each === command || !LOOK.test(each));

  function choice({ label, command, consent, column }, index) {
    // In a list of equals, a highlighted one would look like the present choice, or the right answer.
    const isMenu = command.startsWith("/answer") || (buttons.length > 1 && (listsFiles || MENU.test(command)));
    const isPrimary = consent ? consent === "once" : index === 0 && !column && !isMenu && !REMOVAL.test(command);
    const button = element("button", { class: isPrimary ? "primary" : "outlined" }, label);
    // The second half of a double click could land on the next question.
    button.onclick = ({ detail }) => detail > 1 || press(command);
    return button;
  }

  function release(command) {
    pressed.delete(command);
    change();
  }

  async function press(command) {
    const [, turn] = command.match(DIFF_OF_TURN) ?? [];
    if (turn) return navigate({ chat, view: "changes", detail: `turn:${turn}` });
    if (isLocked(command)) return;
    const onTaken = onPress?.();
    pressed.add(command);
    node.focus({ preventScroll: true });
    change({ problem: "" });
    try {
      await call("POST", `/chats/${chat}/presses`, { question: id, command });
      onTaken?.();
      setTimeout(release, BUTTON_LOCK_MS, command);
    } catch (error) {
      report(error.status === 409 ? new Error(t("pressTooLate")) : error);
      release(command);
    }
  }

  const update = (entry) => {
    const before = node.dataset.state;
    const isOpen = entry.state === "asking";
    node.dataset.state = entry.state;
    setLabel(node, t("question"));
    body.update(entry.html);
    for (const [index, column] of body.node.querySelectorAll(".side").entries()) {
      if (groups[index + 1] && !column.contains(groups[index + 1])) column.append(groups[index + 1]);
    }
    for (const group of groups) {
      if (!isOpen && group.contains(document.activeElement)) node.focus({ preventScroll: true });
      group.hidden = !isOpen || !group.children.length;
    }
    outcome.hidden = isOpen;
    for (const [index, { command }] of buttons.entries()) {
      buttonNodes[index].disabled = isLocked(command) || state.connection !== "online";
    }
    setText(outcome, isOpen ? "" : entry.outcome || t("questionClosed"));
    if (isOpen && !before) announce(optional ? entry.text : `${t("question")}: ${entry.text}`);
    else if (!isOpen && before === "asking") announce(outcome.textContent);
  };
  return { node, update };
}

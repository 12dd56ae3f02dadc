// Undo, Check, Commit and Push. Each is a press in the chat, sent once and at once, so none can fire later.

import { call } from "../api.js";
import { confirmed } from "../confirm.js";
import { element, setText } from "../dom.js";
import { t } from "../language.js";
import { change, report, state } from "../state.js";
import { commitForm } from "./commit-form.js";
import { textButton } from "./controls.js";
import { turnLabel } from "./scopes.js";

/** `expectReply` is that of the reply's view. */
export function actionsView(expectReply) {
  let listing = null;
  let isSending = false;
  const press = (body) => act(state.openId, body).catch(report);
  const openCommit = commitForm(act);
  const undo = Object.assign(element("button", { class: "outlined" }), { onclick: undoTurn });
  const check = textButton("changes.check", "outlined", () => press({ action: "check" }));
  const commit = textButton("changes.commit", "outlined", () => openCommit(listing));
  const push = textButton("changes.push", "outlined", () => press({ action: "push" }));
  const node = element("div", { id: "changes-actions" }, undo, check, commit, push);
  const turnToUndo = () =>
    listing?.turns.find(({ id }) => id === (listing.kind === "turn" ? listing.chosen : listing.last_turn));

  async function act(chat, body, onSent = () => {}) {
    if (isSending) return;
    const showReply = expectReply();
    isSending = true;
    change({ problem: "" });
    try {
      await call("POST", `/chats/${chat}/changes`, body);
      onSent();
      showReply();
    } finally {
      isSending = false;
      change();
    }
  }

  /** Where several turns are shown together, it says first which one would go. */
  async function undoTurn() {
    const turn = turnToUndo();
    const help = t("changes.undoHelp", { turn: turnLabel(turn) });
    if (listing.kind === "turn" || (await confirmed(t("changes.undoQuestion"), help, t("changes.undo")))) {
      press({ action: turn.undone ? "redo" : "undo", turn: turn.id });
    }
  }

  function update(shown, isWorking) {
    listing = shown;
    const canCheck = Boolean(listing) && state.connection === "online" && !isWorking;
    const canWrite = canCheck && listing.writable;
    const { own_count: own, others_count: others } = listing?.uncommitted ?? {};
    setText(undo, t(turnToUndo()?.undone ? "changes.redo" : "changes.undo"));
    undo.disabled = !(canWrite && turnToUndo() && listing.count);
    check.disabled = !canCheck;
    commit.disabled = !(canWrite && !listing.failed && (own || others));
    push.disabled = !canWrite;
    commit.hidden = push.hidden = listing?.uncommitted === null;
  }

  return { node, update };
}

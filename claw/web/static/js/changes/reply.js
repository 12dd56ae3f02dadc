// What claw has said since the user last acted in the panel, so that a result or a question needs no trip to the chat.

import { element, keyedList, setText } from "../dom.js";
import { t } from "../language.js";
import { markdownView } from "../markdown.js";
import { stopTask, unsent } from "../outbox.js";
import { questionView } from "../question.js";
import { change, state } from "../state.js";
import { isQuestion } from "../turns.js";
import { iconButton, textButton } from "./controls.js";

const MAX_ENTRIES = 6;
const isSummary = ({ id }) => id?.startsWith("question.changes"); // the panel has its buttons already
const isWaitedFor = (entry) => entry.state === "asking" && !entry.optional;

/** `onClose` gets the focus somewhere when the reply goes. */
export function replyView(onClose) {
  let awaited = null; // `{chat, after}`: the replies that are shown are those after that entry
  const forget = () => (awaited = null);
  const status = element("span", { role: "status" });
  const stop = textButton("stop", "outlined", stopTask);
  const close = iconButton("close", "changes.closeReply", () => {
    forget();
    onClose();
    change();
  });
  const said = element("div", { class: "said", tabindex: 0, "aria-live": "polite" });
  const head = element("div", { class: "reply-head" }, status, stop, close);
  const node = element("section", { id: "changes-reply", tabindex: -1, "data-label": "changes.reply" }, head, said);
  node.ariaLabel = t("changes.reply");

  /** Call it just before acting, since the reply may be quicker than the request. Call its result if that worked. */
  function expect() {
    const wanted = { chat: state.openId, after: Math.max(0, ...state.entries.keys()) };
    return () => {
      if (wanted.chat !== state.openId) return;
      awaited = wanted;
      node.hidden = false;
      node.focus({ preventScroll: true });
      change();
    };
  }

  function entryView(first) {
    if (isQuestion(first) && !isSummary(first)) return questionView(first, { onPress: first.optional ? expect : null });
    const view = markdownView();
    return { node: view.node, update: (entry) => view.update(entry.html) };
  }

  const show = keyedList(said, (entry) => entry.seq, entryView);

  /** Returns whether the chat is at work, or is about to be. */
  function update() {
    if (awaited?.chat !== state.openId) forget();
    const entries = [...state.entries.values()].sort((a, b) => a.seq - b.seq);
    const fresh = entries.filter(({ seq }) => seq > awaited?.after);
    const isShown = (entry) => entry.role === "bot" && entry.text && (fresh.includes(entry) || isWaitedFor(entry));
    const replies = entries.filter(isShown).slice(-MAX_ENTRIES);
    const isBusy = Boolean(state.chats.get(state.openId)?.busy);
    const isUnsent = unsent().some(({ chat }) => chat === state.openId);
    const isAwaited = Boolean(awaited) && !fresh.length && state.connection === "online";
    const last = said.lastChild;
    show(replies);
    const phase = replies.some(isWaitedFor) ? "asking" : isBusy || isAwaited ? "working" : isUnsent ? "unsent" : "reply";
    setText(status, t(`changes.${phase}`));
    node.dataset.phase = phase;
    node.hidden = !(isBusy || replies.length || (awaited && phase !== "reply"));
    const focused = document.activeElement;
    [stop.hidden, close.hidden] = [!isBusy, isBusy];
    stop.disabled = state.connection !== "online";
    if (node.contains(focused) && focused.hidden) node.focus({ preventScroll: true });
    if (said.lastChild !== last) said.scrollTop = said.querySelector('[data-state="asking"]') ? said.scrollHeight : 0;
    return isBusy || isAwaited;
  }

  return { node, update, expect, forget };
}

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
const fromNow = () => ({ chat: state.openId, after: Math.max(0, ...state.entries.keys()) });

/** `onClose` gets the focus somewhere when the reply goes. */
export function replyView(onClose) {
  let awaited = null; // the replies after its entry are shown; while it `isPending`, one is sure to come
  const forget = () => (awaited = null);
  const status = element("span", { role: "status" });
  const stop = textButton("stop", "outlined", () => {
    expect()();
    stopTask();
  });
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
    const wanted = { ...fromNow(), isPending: true };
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

  /** An open question is shown whole, or else from its start. Other replies are read from the top. */
  function scrollToNews() {
    const question = [...said.querySelectorAll('.question[data-state="asking"]')].at(-1);
    said.scrollTop = question ? question.offsetTop - said.firstChild.offsetTop : 0;
  }

  const show = keyedList(said, (entry) => entry.seq, entryView);

  /** Returns whether the panel's buttons have to wait, as when the chat is at work. */
  function update() {
    if (awaited?.chat !== state.openId) forget();
    const isBusy = Boolean(state.chats.get(state.openId)?.busy);
    if (isBusy && state.loaded) awaited ??= fromNow(); // how a task ends is news, wherever it was begun
    const entries = [...state.entries.values()].sort((a, b) => a.seq - b.seq);
    const fresh = entries.filter(({ seq }) => seq > awaited?.after);
    const isShown = (entry) => entry.role === "bot" && entry.text && (fresh.includes(entry) || isWaitedFor(entry));
    const replies = entries.filter(isShown).slice(-MAX_ENTRIES);
    const isUnsent = unsent().some(({ chat }) => chat === state.openId);
    if (awaited && state.connection !== "online") awaited.isPending = false; // a press does not outlast a restart
    const isAwaited = Boolean(awaited?.isPending) && !fresh.length;
    const last = said.lastChild;
    show(replies);
    const atRest = isUnsent ? "unsent" : "reply";
    const phase = replies.some(isWaitedFor) ? "asking" : isBusy || isAwaited ? "working" : atRest;
    setText(status, t(`changes.${phase}`));
    node.dataset.phase = phase;
    // A message shows a moment before its chat is at work, and hiding the reply in between would drop the focus.
    node.hidden = !(isBusy || replies.length || awaited?.isPending || (awaited && phase !== "reply"));
    const focused = document.activeElement;
    [stop.hidden, close.hidden] = [!isBusy, isBusy];
    stop.disabled = state.connection !== "online";
    if (node.contains(focused) && focused.hidden) node.focus({ preventScroll: true });
    if (said.lastChild !== last) scrollToNews();
    return isBusy || isAwaited || !state.loaded;
  }

  return { node, update, expect, forget };
}

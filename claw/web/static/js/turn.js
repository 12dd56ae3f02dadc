// One turn: the user's message, the agent's steps, its answer, and its status.

import { announce, element, keyedList, setChildren, setLabel, setText } from "./dom.js";
import { fileView } from "./file.js";
import { t } from "./language.js";
import { copyButton, markdownView } from "./markdown.js";
import { questionView } from "./question.js";
import { queuedView } from "./queued.js";
import { state } from "./state.js";
import { stepView } from "./step.js";
import { clawTimeText, timeNode } from "./times.js";
import { todosView } from "./todos.js";
import { TURN_TEXTS } from "./turn-texts.js";
import { isQuestion } from "./turns.js";

const CLOCK_TIME = /\b\d\d:\d\d\b/;
const NOTICE_LENGTH = 2_000; // characters of a reply that are searched for a time

function phaseOf({ prompt, remarks }, live) {
  if (remarks.some((entry) => entry.state === "asking" && !entry.optional)) return "asking";
  if (prompt?.state === "sending" && state.connection === "offline") return "unsent";
  if (prompt?.edits && prompt.state === "open") return "sending";
  if (prompt?.edits && !["sending", "answered", "offered"].includes(prompt.state)) return "refused";
  if (prompt?.state === "open") return live?.state ?? "open";
  return prompt?.state ?? "answered";
}

/** The key of the words above a message that is not simply what the user first sent. */
function captionOf(prompt) {
  if (prompt.edits) return "caption.edit";
  if (prompt.automatic) return "caption.automatic";
  if (prompt.about) return "caption.retry";
  return prompt.edited ? "caption.edited" : "";
}

/** Most refusals open with the words of their status, in the service's language, which may not be the page's. */
function statusOf(phase, { prompt, answer }, place) {
  if (prompt?.never_started) return t("state.refused");
  const isSaid = phase === "refused" && TURN_TEXTS["state.refused"].some((words) => answer?.text.startsWith(words));
  return isSaid ? "" : t(`state.${phase}`, { place });
}

/**
 * When an entry was sent. Notices go by claw's clock, and name a message that did not finish by its time or its code.
 * So such a message shows both, and so that a time in a reply can be read, that reply shows claw's clock too.
 */
function stampView() {
  const time = timeNode();
  const more = element("span");
  const node = element("small", { class: "stamp" }, time.node, more);
  const update = (entry) => {
    node.hidden = !entry?.time;
    if (node.hidden) return;
    const options = { isExact: Boolean(entry.code) };
    const isUnfinished = !["open", "answered"].includes(entry.state);
    const needsClock = entry.role === "user" ? isUnfinished : CLOCK_TIME.test(entry.text.slice(0, NOTICE_LENGTH));
    const clock = needsClock && clawTimeText(entry.time, entry.utc_offset, options);
    time.update(entry.time, options);
    const parts = [clock && t("clawTime", { time: clock }), entry.code && t("retryCode", entry)];
    setText(more, parts.map((part) => (part ? ` · ${part}` : "")).join(""));
  };
  return { node, update };
}

function filesView() {
  const node = element("div", { class: "files" });
  const show = keyedList(node, (file) => file.id, (file) => fileView(file.chat, file));
  return { node, update: (entry) => show(entry?.files?.map((file) => ({ ...file, chat: entry.chat })) ?? []) };
}

function stepsView() {
  const dropped = element("p", { class: "step-note" });
  const list = element("div");
  const node = element("div", { class: "steps" }, dropped, list);
  const show = keyedList(list, (step) => step.item, stepView);
  const update = ({ steps = [], dropped_steps: count }) => {
    node.hidden = !steps.length;
    setText(dropped, count ? t("droppedSteps", { count }) : "");
    show(steps);
  };
  return { node, update };
}

function typedAnswerView({ text }) {
  const node = element("article", { class: "message user" }, text);
  return { node, update: () => setLabel(node, t("you")) };
}

function remarkView(first) {
  if (first.role === "user") return typedAnswerView(first);
  if (isQuestion(first)) return questionView(first);
  if (first.files.length) return filesView();
  const { node, update } = markdownView();
  return { node, update: (entry) => update(entry.html) };
}

export function turnView(first) {
  let answer = first.answer;
  const [attached, delivered] = [filesView(), filesView()];
  let shownPrompt = null;
  const caption = element("small", { class: "caption" });
  const messageText = element("div", { class: "message-text" });
  const queued = queuedView();
  const bubble = element("article", { class: "message user" }, caption, attached.node, messageText, queued.editor);
  const steps = stepsView();
  const remarks = element("div", { class: "remarks" });
  const todos = todosView();
  const body = markdownView();
  const status = element("span", { class: "turn-status" });
  const usage = element("span", { class: "usage" });
  const actions = element("span", { class: "actions" }, copyButton("copyAnswer", () => answer.text));
  const [sent, replied] = [stampView(), stampView()];
  const footer = element("div", { class: "turn-footer" }, actions, replied.node, status, usage, queued.buttons);
  const reply = element("article", { class: "message bot" });
  const node = element("div", { class: "turn" }, ...(first.prompt ? [bubble, sent.node] : []), reply, footer);
  const showRemarks = keyedList(remarks, (entry) => entry.seq, remarkView);
  body.node.classList.add("answer");

  const update = (turn) => {
    const live = state.live.get(turn.key);
    const record = live ?? turn.prompt;
    if (turn.answer && !answer) announce(turn.answer.text);
    answer = turn.answer;
    node.dataset.state = phaseOf(turn, live);
    const entries = [turn.prompt, ...turn.edits, ...turn.remarks, answer];
    node.dataset.seqs = entries.map((entry) => entry?.seq).filter(Boolean).join(" ");
    sent.update(turn.prompt);
    replied.update(turn.prompt ? answer : (answer ?? turn.remarks[0]));
    node.classList.toggle("starts-round", Boolean(turn.startsRound));
    setLabel(bubble, t("you"));
    setLabel(reply, t("answer"));
    reply.setAttribute("aria-busy", turn.prompt?.state === "open" && node.dataset.state !== "asking");
    if (turn.prompt) {
      if (turn.prompt !== shownPrompt) setText(messageText, turn.prompt.quote || turn.prompt.text);
      shownPrompt = turn.prompt;
      setText(caption, t(captionOf(turn.prompt)));
    }
    queued.update(turn.prompt, node.dataset.state === "queued");
    attached.update(turn.prompt);
    delivered.update(answer);
    const hasQuestion = turn.remarks.some(isQuestion); // many steps would push it out of sight
    const work = hasQuestion ? [steps.node, remarks] : [remarks, steps.node];
    setChildren(reply, [...work, todos.node, body.node, delivered.node]);
    showRemarks(turn.remarks);
    steps.update(record ?? {});
    todos.update(live?.todos ?? []);
    const html = answer?.html ?? live?.blocks.join("") ?? turn.prompt?.html;
    if (answer || html) body.update(html); // otherwise the streamed text stays up until its answer comes
    setText(status, statusOf(node.dataset.state, turn, live?.place));
    setText(usage, record?.usage ? t(record.usage.is_partial ? "partialUsage" : "usage", record.usage) : "");
    actions.hidden = !answer?.text;
  };
  return { node, update };
}

// The open chat's turns. The view follows new text only while the reader is at the end.

import { loadEarlier } from "./chats.js";
import { byId, keyedList } from "./dom.js";
import { unsent } from "./outbox.js";
import { sceneView } from "./roundtable.js";
import { onChange, state } from "./state.js";
import { turnView } from "./turn.js";
import { groupTurns } from "./turns.js";

const NEAR_END_PX = 24;
const ROOM_AROUND_PX = 64; // for the status line below a question
const scroller = byId("scroller");
const showTurns = keyedList(byId("transcript"), (turn) => turn.key, (turn) => (turn.content ? sceneView() : turnView(turn)));
let following = true;
let lastTop = 0;
let shownChat = null;
let shownQuestion = null;

export function followLatest() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  byId("latest").hidden = true;
}

function noteScroll() {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  const gap = scrollHeight - scrollTop - clientHeight;
  if (scrollTop < lastTop && gap > 1) following = false;
  else if (gap < NEAR_END_PX) following = true;
  lastTop = scrollTop;
  byId("latest").hidden = following;
}

/** A new question that is taller than the screen is shown from its start, and not by its last buttons. */
function showQuestionFromStart() {
  const question = scroller.querySelector('.turn .question[data-state="asking"]:not(.optional)');
  if (question === shownQuestion) return;
  shownQuestion = question;
  if (!question || !following || question.offsetHeight < scroller.clientHeight - ROOM_AROUND_PX) return;
  question.scrollIntoView({ block: "start" });
  noteScroll();
}

/** What a press brings comes at the end, unless it answers a turn that later messages have passed. */
function followPress(button) {
  const isPassed = button.closest(".question:not(.optional)")?.closest("#transcript > *").nextElementSibling;
  if (isPassed) following = false;
  else followLatest();
}

/** A round that a button started has no turn to show its progress, so an empty speaker stands in until one speaks. */
function currentSpeaker() {
  if (state.currentSpeakers.has(state.openId)) return state.currentSpeakers.get(state.openId);
  const entries = [...state.entries.values()];
  const hasNoOpenTurn = entries.some((entry) => entry.scene) && !entries.some((entry) => entry.state === "open");
  return hasNoOpenTurn && state.chats.get(state.openId)?.busy ? { html: "" } : undefined;
}

function draw() {
  const waiting = unsent().filter(({ chat }) => chat === state.openId);
  const turns = groupTurns(state.entries.values(), waiting, currentSpeaker());
  const oldest = byId("transcript").firstChild;
  const oldestTop = oldest?.offsetTop;
  byId("earlier").hidden = !state.more;
  showTurns(turns);
  const isKnown = state.openId ? state.loaded : state.connection !== "connecting";
  byId("welcome").hidden = turns.length > 0 || !isKnown;
  if (following || shownChat !== state.openId) followLatest();
  else if (oldest?.isConnected && oldest.previousSibling) scroller.scrollTop = lastTop + oldest.offsetTop - oldestTop;
  shownChat = state.openId;
  showQuestionFromStart();
}

export function startTranscript() {
  onChange(draw);
  scroller.onscroll = noteScroll;
  // Someone who expands a row wants to read it, so stop scrolling.
  scroller.onclick = ({ target }) => {
    if (target.closest(".choices button")) followPress(target);
    if (!target.closest("details:not([open]) > summary")) return;
    following = false;
    requestAnimationFrame(noteScroll);
  };
  new ResizeObserver(() => following && followLatest()).observe(scroller);
  byId("latest").onclick = followLatest;
  byId("earlier").onclick = loadEarlier;
}

// The open chat's turns. The view follows new text only while the reader is at the end.

import { loadEarlier } from "./chats.js";
import { byId, keyedList } from "./dom.js";
import { onNavigate } from "./navigation.js";
import { unsent } from "./outbox.js";
import { sceneView } from "./roundtable.js";
import { change, onChange, state } from "./state.js";
import { turnView } from "./turn.js";
import { groupTurns } from "./turns.js";

const NEAR_END_PX = 24;
const ROOM_AROUND_PX = 64; // for the status line below a question
const scroller = byId("scroller");
const viewOf = (turn) => (turn.content ? sceneView() : turnView(turn));
const showTurns = keyedList(byId("transcript"), (turn) => turn.key, viewOf);
let following = true;
let lastTop = 0;
let shownChat = null;
let shownQuestion = null;
let sought = 0; // the seq of the entry that a search result leads to, until it is shown
let isSeeking = false;

const openQuestion = () => scroller.querySelector('.question[data-state="asking"]:not(.optional)');

export function followLatest() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  drawJumpButtons();
}

/** A question whose buttons are out of view gets a button of its own, in place of the one that leads to the end. */
function drawJumpButtons() {
  const [question, view] = [openQuestion()?.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const [top, bottom] = [view.top + ROOM_AROUND_PX, view.bottom - ROOM_AROUND_PX];
  const isOutOfView = Boolean(question) && (question.bottom < top || question.top > bottom);
  byId("to-question").hidden = !isOutOfView;
  byId("latest").hidden = following || isOutOfView;
}

function scrollTo(node) {
  node.scrollIntoView({ block: "start" });
  following = false;
  noteScroll();
}

/** Loads earlier entries until the one that is sought is among them. */
async function seek() {
  if (!sought || !state.loaded || isSeeking) return;
  if (state.more && sought < Math.min(...state.entries.keys())) {
    isSeeking = true;
    const before = state.entries.size;
    await loadEarlier();
    if (state.entries.size === before) sought = 0; // it failed, and has said so
    isSeeking = false;
    return change();
  }
  const found = scroller.querySelector(`[data-seqs~="${sought}"]`);
  sought = 0;
  for (const node of scroller.querySelectorAll("[data-found]")) delete node.dataset.found;
  if (!found) return;
  found.dataset.found = "";
  scrollTo(found);
}

function noteScroll() {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  const gap = scrollHeight - scrollTop - clientHeight;
  if (scrollTop < lastTop && gap > 1) following = false;
  else if (gap < NEAR_END_PX) following = true;
  lastTop = scrollTop;
  drawJumpButtons();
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
  const isKnown = state.openId ? state.loaded : state.knowsChats;
  byId("welcome").hidden = turns.length > 0 || !isKnown;
  if (following || shownChat !== state.openId) followLatest();
  else if (oldest?.isConnected && oldest.previousSibling) scroller.scrollTop = lastTop + oldest.offsetTop - oldestTop;
  shownChat = state.openId;
  showQuestionFromStart();
  drawJumpButtons();
  seek();
}

export function startTranscript() {
  const noteSought = () => (sought = (state.view === "chat" && Number.parseInt(state.detail, 10)) || 0);
  noteSought();
  onNavigate(noteSought);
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
  byId("to-question").onclick = () => {
    scrollTo(openQuestion());
    openQuestion().focus({ preventScroll: true });
  };
  byId("earlier").onclick = loadEarlier;
}

// Comments on lines. They stay in the browser's storage until they are sent, all together, as one prompt.

import { shortened } from "../dom.js";
import { t } from "../language.js";
import { send } from "../outbox.js";
import { change, state } from "../state.js";
import { forget, keysUnder, load, onChangeInOtherTab, save } from "../storage.js";

export const MAX_COMMENTS = 100; // in one chat
export const MAX_TEXT = 5_000; // characters
const QUOTED = 500; // characters of a line

let stored = null; // those of all chats; null once they have to be read again

const keyOf = ({ id }) => `comments.${id}`; // a key for each, so that two tabs cannot overwrite each other's
export const allComments = () => (stored ??= keysUnder("comments.").map(load).filter(Boolean));
const inReadingOrder = (a, b) => a.file.localeCompare(b.file) || a.number - b.number || b.isRemoved - a.isRemoved;

/** Each is `{id, chat, scope, file, version, number, isRemoved, code, text}`. `version` is the id of the file's diff. */
export const commentsOf = (chat) => allComments().filter((comment) => comment.chat === chat).sort(inReadingOrder);

function noteChange() {
  stored = null;
  change();
}

/** Throws if the browser has no room. */
export function saveComment(comment) {
  save(keyOf(comment), comment);
  noteChange();
}

export function removeComment(comment) {
  forget(keyOf(comment));
  noteChange();
}

export const numberOf = (line) => (line.sign === "-" ? line.old : line.new);

export function newComment({ chat, scope }, file, line) {
  const where = { file: file.name, version: file.id, number: numberOf(line), isRemoved: line.sign === "-" };
  return { id: crypto.randomUUID(), chat, scope, ...where, code: line.text, text: "" };
}

/** The line that a comment is about. In another version of the diff it may have moved, but must be unmistakable. */
export function lineOf(comment, file, lines) {
  const isOnItsSide = (line) => numberOf(line) && (line.sign === "-") === comment.isRemoved;
  const alike = lines.filter((line) => isOnItsSide(line) && line.text === comment.code);
  const hasMoved = comment.version !== file.id && alike.length === 1;
  return hasMoved ? alike[0] : alike.find((line) => numberOf(line) === comment.number);
}

export const placeOf = ({ file, number, isRemoved }) =>
  t(isRemoved ? "changes.removedLineOf" : "changes.lineOf", { file, number: String(number) });

function paragraphOf(comment, index) {
  const code = shortened(comment.code, QUOTED);
  const place = placeOf(comment) + (comment.isOutdated ? t("changes.promptOutdated") : "");
  return `${index + 1}. ${place}\n> ${code}\n\n${comment.text}`;
}

/** Throws if the browser has no room for the message. The comments then stay. */
export function sendComments(chat, comments) {
  send(chat, [t("changes.prompt"), ...comments.map(paragraphOf)].join("\n\n"));
  comments.forEach(removeComment);
}

/** Only on claw's word. A page that was frozen may lack a chat that another tab has made since. */
export function dropCommentsOfDeletedChats({ type, id }) {
  const isDeleted = ({ chat }) => (type === "hello" ? !state.chats.has(chat) : chat === id);
  if (type === "hello" || type === "chat_deleted") allComments().filter(isDeleted).forEach(removeComment);
}

onChangeInOtherTab("comments.", noteChange);

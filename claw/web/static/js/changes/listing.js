// What the panel shows: the scope that the address names, and claw's list of the changes in it.

import { request } from "../api.js";
import { language } from "../language.js";
import { change, keepFresh, state } from "../state.js";

export const SCOPES = ["chat", "turn", "branch"];
const TIMEOUT_MS = 120_000; // a large folder's checkpoint may be ahead in line

let fetched = {};
let refreshes = 0;
let isFetching = false;

/** The address has nothing for the chat, or else `turn`, `turn:ID`, `branch` or `branch:BASE`. */
export function askedScope() {
  const [kind] = state.detail.split(":");
  return SCOPES.includes(kind) ? { kind, detail: state.detail } : { kind: "chat", detail: "chat" };
}

/**
 * `folder` is the chat's latest listing, whose turns and branches hold for every scope. `listing` is the same, but
 * only if it is of the scope that is asked for, so that no button acts on what has just been left.
 */
export function shown() {
  const isOfChat = fetched.chat === state.openId;
  const isOfScope = isOfChat && fetched.detail === askedScope().detail;
  const folder = isOfChat ? fetched.listing : undefined;
  return { folder, listing: isOfScope ? folder : undefined, error: isOfScope && fetched.error, isFetching };
}

export function refresh() {
  refreshes += 1;
  change();
}

export async function get(path) {
  return (await request("GET", path, { signal: AbortSignal.timeout(TIMEOUT_MS) })).json();
}

/** The path of a listing's patch, or of one file's lines. With its scope, claw can work the patch out again. */
export function pathIn({ chat, patch, scope }, file = "") {
  return `/chats/${chat}/changes/${patch}${file && `/${file}`}?scope=${encodeURIComponent(scope)}`;
}

async function fetchListing() {
  const [chat, { kind, detail }] = [state.openId, askedScope()];
  if (state.view !== "changes" || !chat) return {};
  isFetching = true;
  change();
  try {
    const listing = await get(`/chats/${chat}/changes?scope=${encodeURIComponent(detail)}`);
    return { chat, detail, listing: { ...listing, chat, kind, scope: `${kind}:${listing.chosen}` } };
  } catch (error) {
    // A phone that has just woken up may have no network yet. The reader keeps their place.
    return { chat, detail, error, listing: shown().listing };
  }
}

/** Whatever ends in a chat adds an entry to it, which moves `updatedAt`. */
export function keepListingFresh() {
  const dependsOn = () => {
    const { busy, updatedAt } = state.chats.get(state.openId) ?? {};
    return state.view === "changes" && [state.openId, state.detail, language, busy, updatedAt, refreshes];
  };
  keepFresh(dependsOn, fetchListing, (answer) => ([fetched, isFetching] = [answer, false]));
}

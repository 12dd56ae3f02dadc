// The drop-down list of agents for the open chat. Choosing one sends /agent, so it takes its place in line.

import { call } from "./api.js";
import { createChat } from "./chats.js";
import { byId, setOptions } from "./dom.js";
import { t } from "./language.js";
import { send, unsent } from "./outbox.js";
import { change, keepFresh, onChange, report, state } from "./state.js";

const DEFAULT = "default"; // no profile may have this name, nor the main agent's
const CODEX = "builtin";
const NO_CHOICE = { routingMode: null, externalCodingProfile: null };
const select = byId("agent");
let choices = null;
let picked = null; // the chat and the name, until claw has carried the command out and been asked for the result

function isSwitching() {
  const open = [...state.entries.values()].filter((entry) => entry.state === "open");
  return [...open, ...unsent()].some(({ chat, text }) => chat === state.openId && text.startsWith("/agent "));
}

async function fetchChoices() {
  const chat = state.openId ? `/chats/${state.openId}` : "";
  const settles = isSwitching() ? null : picked;
  const own = chat ? call("GET", `${chat}/routing`) : NO_CHOICE;
  // An outage is reported elsewhere.
  return [await Promise.all([call("GET", `${chat}/agents`), own]).catch(() => choices), settles];
}

function draw() {
  if (!choices) return;
  const [{ main, profiles, account }, own] = choices;
  const agentOf = (routing) => {
    const mode = routing.routingMode ?? account.routingMode;
    const only = profiles.length === 1 ? profiles[0] : "";
    return mode === "direct" ? routing.externalCodingProfile || account.externalCodingProfile || only || "?" : main;
  };
  const nameOf = (name) => {
    if (name === main || name === CODEX) return t(`agent.${name}`);
    return profiles.includes(name) ? name : t("unavailableAgent", { name });
  };
  const stored = own.routingMode || agentOf(own) !== agentOf(account) ? agentOf(own) : DEFAULT;
  const chosen = picked?.chat === state.openId ? picked.name : stored;
  const names = [...new Set([main, CODEX, ...profiles, chosen])].filter((name) => name !== DEFAULT);
  const usual = agentOf(account); // a phone has no room for "Built-in" as well
  const defaultOption = [DEFAULT, t("defaultAgent", { name: usual === CODEX ? "Codex" : nameOf(usual) })];
  setOptions(select, [defaultOption, ...names.map((name) => [name, nameOf(name)])], chosen);
  byId("agent-picker").hidden = false;
}

async function choose() {
  const name = select.value;
  try {
    const chat = state.openId ?? (await createChat());
    send(chat, `/agent ${name}`);
    picked = { chat, name };
  } catch (error) {
    report(error.name === "QuotaExceededError" ? new Error(t("storageFull")) : error);
  }
  change();
}

function take([answer, settles]) {
  choices = answer;
  if (picked === settles) picked = null;
}

export function startAgentPicker() {
  // Any change to the chat may have been an /agent, a /switch or a /project.
  keepFresh(() => [state.chats.get(state.openId), isSwitching()], fetchChoices, take);
  onChange(draw);
  select.onchange = choose;
}

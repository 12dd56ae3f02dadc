// The drop-down list of agents for the open chat. It shows and sets the same choice as /route and /coder.

import { call } from "./api.js";
import { createChat } from "./chats.js";
import { byId, setOptions } from "./dom.js";
import { t } from "./language.js";
import { apply, keepFresh, onChange, report, state } from "./state.js";

const DEFAULT = "default"; // no profile may have this name, nor the main agent's
const NO_CHOICE = { routingMode: null, externalCodingProfile: null };
const select = byId("agent");
let choices = null;

async function fetchChoices() {
  const chat = state.openId ? `/chats/${state.openId}` : "";
  const own = chat ? call("GET", `${chat}/routing`) : NO_CHOICE;
  return Promise.all([call("GET", `${chat}/agents`), own]).catch(() => choices); // an outage is reported elsewhere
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
    if (name === main) return t(`agent.${main}`);
    return profiles.includes(name) ? name : t("unavailableAgent", { name });
  };
  const chosen = own.routingMode || agentOf(own) !== agentOf(account) ? agentOf(own) : DEFAULT;
  const names = [...new Set([main, ...profiles, chosen])].filter((name) => name !== DEFAULT);
  const defaultOption = [DEFAULT, t("defaultAgent", { name: nameOf(agentOf(account)) })];
  setOptions(select, [defaultOption, ...names.map((name) => [name, nameOf(name)])], chosen);
  byId("agent-picker").hidden = false;
}

function routingFor(name) {
  if (name === DEFAULT) return NO_CHOICE;
  if (name === choices[0].main) return { ...NO_CHOICE, routingMode: "ai" };
  return { routingMode: "direct", externalCodingProfile: name };
}

async function choose() {
  const routing = (choices[1] = routingFor(select.value));
  try {
    await call("PUT", `/chats/${state.openId ?? (await createChat())}/routing`, routing);
  } catch (error) {
    report(error);
  }
  apply({ type: "settings" });
}

export function startAgentPicker() {
  // Any change to the chat may have been a /route or a /coder.
  keepFresh(() => state.chats.get(state.openId), fetchChoices, (answer) => (choices = answer));
  onChange(draw);
  select.onchange = choose;
}

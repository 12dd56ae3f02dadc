// The row under a chat's title: its agent, model, access, project and branch. Each opens a list to choose from.
// A pick is sent as a chat command. So it takes its place in line, and waits in the outbox while claw is down.

import { call } from "./api.js";
import { createChat } from "./chats.js";
import { confirmed } from "./confirm.js";
import { byId, element, icon, setLabel, setText, withCode } from "./dom.js";
import { language, t } from "./language.js";
import { sendPick, unsent } from "./outbox.js";
import { keepFresh, onChange, report, state } from "./state.js";
import { followLatest } from "./transcript.js";

const CHOICES = ["agent", "model", "access", "project", "branch"];
// The commands for a name that is not in the list. The quotes keep "list" or "remove x" from being obeyed.
const FOR_TYPED = { model: (name) => `/model ${name}`, branch: (name) => `/branch "${name}"` };
const FILTER_FROM = 9; // options
const dialog = byId("picker");
const filter = byId("picker-filter");
const lastMenus = new Map(); // by choice, each with its chat, for while claw is down
let current = null; // claw's answer, with the chat that it is about
let open = null; // the choice whose list is shown, with that list
let lastPick = null;

const pathOf = (chat) => `${chat ? `/chats/${chat}` : ""}/choices`;

/** For each of `CHOICES`, the last command that claw has yet to carry out. */
function pendingCommands() {
  const stored = [...state.entries.values()].filter((entry) => entry.state === "open");
  const waiting = [...stored, ...unsent()].filter(({ chat }) => chat === state.openId);
  return CHOICES.map((name) => waiting.findLast(({ text }) => text.startsWith(`/${name} `))?.text);
}

function valueText(name, values) {
  if (name === "model") return [values.model ?? t("defaultModel"), values.effort].filter(Boolean).join(" · ");
  if (name === "access" && values.access) return t(`level.${values.access}`);
  return values[name] ?? (t(`missing.${name}`) || "–");
}

function choiceButton(name) {
  const [caption, value] = [element("small"), element("span", { class: "choice-value" })];
  const node = element("button", { "data-choice": name, "aria-haspopup": "dialog" }, caption, value);
  node.onclick = () => openPicker(name);
  const update = (pending) => {
    const next = pending && (lastPick?.command === pending ? lastPick.label : pending.split(" ").at(-1));
    const now = current?.chat === state.openId ? valueText(name, current) : "…";
    setText(caption, t(`choice.${name}`));
    setText(value, pending ? `→ ${next}` : now);
    node.title = pending ? t("choicePending", { now, next }) : now;
    node.classList.toggle("pending", Boolean(pending));
  };
  return { node, update };
}

async function pick(option) {
  if (option.command === "/access full" && !(await confirmed(t("fullQuestion"), t("fullHelp"), t("allowAll")))) return;
  try {
    sendPick(state.openId ?? (await createChat()), option.command);
  } catch (error) {
    return setText(byId("picker-note"), error.message);
  }
  lastPick = option;
  dialog.close();
  followLatest();
}

function optionButton(option) {
  const words = element("span", {}, element("span", { class: "option-label" }, option.label));
  if (option.about) words.append(element("small", {}, option.about));
  const button = element("button", { type: "button", "aria-current": Boolean(option.current) }, words, icon("check"));
  button.disabled = Boolean(option.disabled);
  button.onclick = () => pick(option);
  return element("li", {}, button);
}

function matchingOptions() {
  const { name, menu } = open;
  const words = filter.value.normalize("NFKC").trim();
  const typed = name === "branch" ? words.replace(/\s+/g, "-") : words; // as claw would name it
  const found = menu.options.filter(({ label }) => label.toLowerCase().includes(typed.toLowerCase()));
  const exact = found.find(({ label }) => label.toLowerCase() === typed.toLowerCase());
  if (exact) return [exact, ...found.filter((option) => option !== exact)];
  const command = typed && FOR_TYPED[name]?.(typed);
  return command ? [...found, { label: typed, about: t(`typed.${name}`), command }] : found;
}

function drawPicker() {
  const { name, menu } = open;
  filter.hidden = name !== "branch" && menu.options.length < FILTER_FROM;
  byId("picker-options").replaceChildren(...matchingOptions().map(optionButton));
  byId("picker-efforts").replaceChildren(...menu.efforts.map(optionButton));
  byId("picker-effort").hidden = !menu.efforts.length;
  byId("picker-note").replaceChildren(...withCode(menu.note));
}

async function openPicker(name) {
  const chat = state.openId;
  const mine = (open = { name, menu: { options: [], efforts: [], note: t("loading") } });
  setText(byId("picker-title"), t(`choice.${name}`));
  filter.value = "";
  filter.placeholder = t(name === "branch" ? "findBranch" : "find");
  setLabel(filter, filter.placeholder);
  drawPicker();
  dialog.showModal();
  try {
    mine.menu = await call("GET", `${pathOf(chat)}/${name}`, undefined, { patient: true });
    lastMenus.set(name, { ...mine.menu, chat });
  } catch (error) {
    const last = lastMenus.get(name);
    const fits = name === "agent" || last?.chat === chat; // another chat may have other branches and models
    const options = last && fits && !error.isFinal ? last.options : [];
    const note = options.length ? t("pickWaits") : error.message;
    mine.menu = { options: options.map((option) => ({ ...option, current: false })), efforts: [], note };
  }
  if (open === mine) drawPicker();
}

async function fetchCurrent() {
  const chat = state.openId;
  if (state.view !== "chat") return current;
  try {
    // Only the agents are fetched before their list is opened, since the other lists may start a program.
    const [values, agents] = await Promise.all([call("GET", pathOf(chat)), call("GET", `${pathOf(chat)}/agent`)]);
    lastMenus.set("agent", agents);
    return { ...values, chat };
  } catch (error) {
    if (error.status >= 500) report(error); // an outage or a deleted chat shows elsewhere
    return current;
  }
}

export function startChoices() {
  const buttons = CHOICES.map(choiceButton);
  byId("choices").append(...buttons.map(({ node }) => node));
  // Any message may have changed a choice, and any task the branch.
  const dependsOn = () => [state.chats.get(state.openId), state.view, language, pendingCommands()];
  keepFresh(dependsOn, fetchCurrent, (answer) => (current = answer));
  onChange(() => pendingCommands().forEach((command, index) => buttons[index].update(command)));
  filter.oninput = drawPicker;
  byId("picker-form").onsubmit = (event) => {
    event.preventDefault();
    const [first] = matchingOptions();
    if (filter.value.trim() && first) pick(first);
  };
  byId("picker-close").onclick = () => dialog.close();
  dialog.onclick = ({ target }) => target === dialog && dialog.close(); // that is the backdrop
}

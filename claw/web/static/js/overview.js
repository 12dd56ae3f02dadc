// The overview: what runs, waits or needs an answer in every account, and the schedules.

import { call } from "./api.js";
import { titleOf } from "./chats.js";
import { byId, element, keyedList, setLabel, setText } from "./dom.js";
import { t } from "./language.js";
import { link } from "./navigation.js";
import { accountName, showNotice } from "./settings/notice.js";
import { change, onChange, state } from "./state.js";
import { timeText } from "./times.js";

const REFRESH_MS = 2_000; // other accounts send the page no events
let overview = null;
let refusal = ""; // of the last press
let isFetching = false;

async function refresh() {
  if (isFetching || state.view !== "overview" || document.hidden) return;
  isFetching = true;
  overview = await call("GET", "/overview").catch(({ message }) => ({ chats: [], schedules: [], trouble: message }));
  isFetching = false;
  change();
}

function nameOf({ account, kind, peer, topic, owner }) {
  if (account === "web") return titleOf(state.chats.get(peer));
  const where = owner ? t("ownersChat") : t(`chatKind.${kind}`, { peer });
  return [accountName(account), where, topic && t("chatTopic", { topic })].filter(Boolean).join(" · ");
}

/** A card with its chat's name, a state, a line of facts and one button. `act` gets what `update` last got. */
function card({ chat }, act) {
  const name = chat.account === "web" ? link({ chat: chat.peer }) : element("span");
  const words = element("p", { class: "overview-words" });
  const [tag, facts] = [element("span", { class: "tag" }), element("p", { class: "help" })];
  const lastLine = element("div", { class: "overview-facts" }, tag, facts);
  const button = element("button", { class: "outlined" });
  const node = element("li", {}, element("div", {}, element("h3", {}, name), words, lastLine), button);
  let shown = null;
  button.onclick = async () => {
    button.disabled = true;
    refusal = await act(shown).then(() => "", (error) => error.message);
    await refresh();
    button.disabled = false;
    change();
  };
  const update = (item, { status, parts, action, text = "" }) => {
    shown = item;
    node.dataset.state = status;
    setText(name, nameOf(chat));
    setText(words, text);
    setText(tag, t(`overview.${status}`));
    setText(facts, parts.filter(Boolean).join(" · "));
    setText(button, action || "");
    setLabel(button, `${action}: ${nameOf(chat)}`);
    button.hidden = !action;
  };
  return { node, update };
}

function busyChatView(first) {
  const stop = ({ chat, task }) => call("POST", "/overview/stop", { address: chat.address, task });
  const { node, update } = card(first, stop);
  const describe = ({ state: status, task, since, trigger, queued }) => ({
    status,
    parts: [
      since && t("sentAt", { time: timeText(since) }),
      t(`trigger.${trigger}`),
      queued && t("queuedBehind", { count: queued }),
    ],
    action: task && t("stop"),
  });
  return { node, update: (item) => update(item, describe(item)) };
}

function scheduleView(first) {
  const { node, update } = card(first, ({ id, paused }) => call("PATCH", `/schedules/${id}`, { paused: !paused }));
  const describe = ({ id, text, cron, zone, nextAt, paused, failures, agent, project }) => ({
    status: paused ? "paused" : "active",
    text,
    parts: [
      !paused && nextAt && t("nextRun", { time: timeText(nextAt) }),
      cron ? `${cron} (${zone})` : t("runsOnce"),
      agent,
      project,
      failures && t("failuresInRow", { count: failures }),
      id,
    ],
    action: nextAt && t(paused ? "resume" : "pause"),
  });
  return { node, update: (item) => update(item, describe(item)) };
}

export function startOverview() {
  // A chat gets a new card with each task, so that a finger on its way to Stop cannot meet the next one.
  const showChats = keyedList(byId("busy-chats"), ({ chat, task }) => `${chat.address} ${task}`, busyChatView);
  const showSchedules = keyedList(byId("schedules"), ({ id }) => id, scheduleView);
  let wasOpen = false;
  onChange(() => {
    const isOpen = state.view === "overview";
    if (isOpen !== wasOpen) [overview, refusal] = [null, ""];
    if (isOpen && !wasOpen) refresh();
    wasOpen = isOpen;
    if (!isOpen) return;
    const isKnown = overview && !overview.trouble;
    const trouble = overview?.trouble || refusal;
    const { discussions } = state.health;
    showNotice(byId("overview-trouble"), trouble ? { tone: "bad", text: trouble } : null);
    showChats(overview?.chats ?? []);
    showSchedules(overview?.schedules ?? []);
    byId("nothing-runs").hidden = !isKnown || overview.chats.length > 0 || discussions > 0;
    byId("no-schedules").hidden = !isKnown || overview.schedules.length > 0;
    setText(byId("discussions"), isKnown && discussions ? t("discussions", { count: discussions }) : "");
  });
  setInterval(refresh, REFRESH_MS);
}

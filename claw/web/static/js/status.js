// The status displays: the connection, the banner, the health of links and agents, and advice on their problems.

import { byId, element, setText, withCode } from "./dom.js";
import { language, t } from "./language.js";
import { accountName, linkTrouble } from "./settings/notice.js";
import { onChange, state } from "./state.js";

let shownHealth = "";

function healthRow(name, isHealthy, textKey, trouble) {
  const row = element("li", { "data-healthy": isHealthy }, element("span", {}, name), element("span", {}, t(textKey)));
  if (trouble) row.append(element("small", {}, trouble));
  return row;
}

function drawHealth() {
  const isOnline = state.connection === "online";
  const wanted = JSON.stringify([state.health, language, isOnline]);
  if (wanted === shownHealth) return;
  shownHealth = wanted;
  const agents = isOnline ? Object.entries(state.health.agents) : [];
  const links = isOnline ? Object.entries(state.health.links) : [["claw", { connected: false }]];
  byId("health").replaceChildren(
    ...agents.map(([name, { healthy }]) =>
      healthRow(name === "builtin" ? t("agent.builtin") : name, healthy, healthy ? "ready" : "unhealthy"),
    ),
    ...links.map(([name, { connected }]) =>
      healthRow(accountName(name), connected, connected ? "connected" : "disconnected", linkTrouble(name)),
    ),
  );
  const troubles = agents.map(([, agent]) => agent.trouble).filter(Boolean);
  byId("trouble").replaceChildren(...troubles.map((trouble) => element("p", {}, ...withCode(trouble[language]))));
}

function showLine(id, text) {
  setText(byId(id), text ?? "");
  byId(id).hidden = !text;
}

export function startStatus() {
  onChange(() => {
    byId("app").dataset.connection = state.connection;
    setText(byId("connection"), state.connection === "offline" ? t("reconnecting") : "");
    showLine("banner", state.banner);
    showLine("problem", state.problem);
    drawHealth();
  });
}

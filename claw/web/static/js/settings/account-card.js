// One account's card: its connection, and where its messages go. A choice is saved as it is made.

import { call } from "../api.js";
import { element, setOptions, setText } from "../dom.js";
import { t } from "../language.js";
import { apply, change } from "../state.js";
import { accountName, noticeNode, refusalNotice, showNotice } from "./notice.js";

function choice(name) {
  const [caption, select] = [element("span"), element("select", { name })];
  return { caption, select, node: element("label", { class: "field" }, caption, element("span", { class: "select" }, select)) };
}

export function accountView(account) {
  const [title, status, why] = [element("h3"), element("span", { class: "card-status dot" }), element("p", { class: "help" })];
  const [mode, profile] = [choice("routingMode"), choice("externalCodingProfile")];
  const [effect, outcome] = [element("p", { class: "help effect" }), noticeNode()];
  const head = element("div", { class: "card-row" }, title, status);
  const fields = element("div", { class: "fields" }, mode.node, profile.node);
  const node = element("li", { "data-account": account.name }, head, why, fields, effect, outcome);
  let unsaved = null; // what the lists show until the service has it
  let notice = null;

  async function save() {
    const routing = (unsaved = { routingMode: mode.select.value, externalCodingProfile: profile.select.value });
    if (routing.routingMode === "direct" && !routing.externalCodingProfile) {
      notice = () => ({ tone: "warn", text: t(account.agents.profiles.length ? "chooseProfile" : "enableFirst") });
      return change();
    }
    try {
      Object.assign(account, await call("PUT", `/settings/accounts/${encodeURIComponent(account.name)}/routing`, routing));
      notice = () => ({ tone: "good", text: t("saved") });
    } catch (error) {
      notice = () => refusalNotice(error);
    }
    if (unsaved === routing) unsaved = null;
    apply({ type: "settings" });
  }
  mode.select.onchange = profile.select.onchange = save;

  const update = (latest) => {
    account = latest;
    const { main, profiles } = account.agents;
    const { routingMode, externalCodingProfile: name } = unsaved ?? account;
    const names = [...new Set([...profiles, name])].filter(Boolean);
    const labelled = names.map((each) => [each, profiles.includes(each) ? each : t("unavailableAgent", { name: each })]);
    setText(title, accountName(account.name));
    setText(status, t(account.connected ? "connected" : "disconnected"));
    status.dataset.healthy = account.connected;
    setText(why, account.trouble ?? "");
    setText(mode.caption, t("field.routingMode"));
    setText(profile.caption, t("field.externalCodingProfile"));
    setOptions(mode.select, ["ai", "direct"].map((each) => [each, t(`mode.${each}`)]), routingMode);
    setOptions(profile.select, [["", t("noProfile")], ...labelled], name);
    setText(effect, t(`effect.${routingMode}${name ? ".named" : ""}`, { main: t(`agent.${main}`), name }));
    showNotice(outcome, notice?.());
  };
  return { node, update };
}

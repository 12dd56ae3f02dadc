// One account's card: its connection, and where its messages go. A choice is saved as it is made.

import { call } from "../api.js";
import { element, setOptions, setText } from "../dom.js";
import { t } from "../language.js";
import { apply, change } from "../state.js";
import { accountName, linkTrouble, noticeNode, refusalNotice, showNotice } from "./notice.js";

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
  const retry = element("button", { class: "outlined retry" });
  const node = element("li", { "data-account": account.name }, head, why, fields, effect, outcome, retry);
  const unsaved = new Map(); // by field, `{before, after}`: what its list shows until the service has it
  let notice = null;
  let isRefused = false;
  let lastSave = Promise.resolve();

  const side = (which) => Object.fromEntries([...unsaved].map(([field, values]) => [field, values[which]]));
  const wanted = () => ({ ...account, ...side("after") });

  async function save() {
    if (!unsaved.size) return;
    const [before, after] = [side("before"), side("after")];
    isRefused = false;
    if (wanted().routingMode === "direct" && !wanted().externalCodingProfile) {
      notice = () => ({ tone: "warn", text: t(account.agents.profiles.length ? "chooseProfile" : "enableFirst") });
      return change();
    }
    try {
      const path = `/settings/accounts/${encodeURIComponent(account.name)}/routing`;
      const saved = await call("PATCH", path, { before, after });
      Object.assign(account, saved);
      for (const field of Object.keys(after)) {
        if (unsaved.get(field).after === after[field]) unsaved.delete(field);
        else unsaved.get(field).before = saved[field]; // it was chosen again in the meantime
      }
      notice = () => ({ tone: "good", text: t("saved") });
    } catch (error) {
      for (const { field, value } of error.details.conflicts ?? []) unsaved.get(field).before = value;
      notice = () => refusalNotice(error);
      isRefused = true;
    }
    apply({ type: "settings" });
  }

  retry.onclick = () => (lastSave = lastSave.then(save));
  for (const { select } of [mode, profile]) {
    select.onchange = () => {
      unsaved.set(select.name, { before: account[select.name], ...unsaved.get(select.name), after: select.value });
      lastSave = lastSave.then(save);
    };
  }

  const update = (latest) => {
    account = latest;
    const { main, profiles } = account.agents;
    const { routingMode, externalCodingProfile: name } = wanted();
    const names = [...new Set([...profiles, name])].filter(Boolean);
    const labelled = names.map((each) => [each, profiles.includes(each) ? each : t("unavailableAgent", { name: each })]);
    setText(title, accountName(account.name));
    setText(status, t(account.connected ? "connected" : "disconnected"));
    status.dataset.healthy = account.connected;
    setText(why, linkTrouble(account.name));
    setText(mode.caption, t("field.routingMode"));
    setText(profile.caption, t("field.externalCodingProfile"));
    setOptions(mode.select, ["ai", "direct"].map((each) => [each, t(`routingMode.${each}`)]), routingMode);
    setOptions(profile.select, [["", t("noProfile")], ...labelled], name);
    setText(effect, t(`effect.${routingMode}${name ? ".named" : ""}`, { main: t(`agent.${main}`), name }));
    setText(retry, t("saveMyChoice"));
    retry.hidden = !isRefused;
    showNotice(outcome, notice?.());
  };
  return { node, update };
}

// One profile's card: what it runs, its switch, and its buttons.

import { confirmed } from "../confirm.js";
import { element, icon, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { change } from "../state.js";
import { openEditor } from "./editor.js";
import { checkNotice, noticeNode, refusalNotice, showNotice } from "./notice.js";
import { checkProfile, removeProfile, saveProfile } from "./profiles-api.js";

function mayEnable({ name, type }) {
  return confirmed(t("enableQuestion", { name }), t(type === "codex" ? "enableCodexHelp" : "enableHelp"), t("enable"), "primary");
}

export function profileView(profile) {
  const title = element("h3");
  const kind = element("span", { class: "tag" });
  const status = element("span", { class: "card-status" });
  const toggle = element("button", { class: "switch", role: "switch" });
  const about = element("p", { class: "help" });
  const command = element("code");
  const check = element("button", { class: "outlined check" });
  const edit = element("button", { class: "square edit" }, icon("edit"));
  const remove = element("button", { class: "square remove" }, icon("delete"));
  const outcome = noticeNode();
  const head = element("div", { class: "card-row" }, title, kind, status, toggle);
  const foot = element("div", { class: "card-row" }, command, check, edit, remove);
  const node = element("li", {}, head, about, foot, outcome);
  let notice = null; // a function, so that it follows the language

  const setNotice = (next) => {
    notice = next;
    change();
  };
  const fail = (error) => setNotice(() => refusalNotice(error));
  toggle.onclick = async () => {
    const { name, type } = profile;
    const enabled = !profile.enabled;
    if (enabled && !(await mayEnable(profile))) return;
    // The warning that was just accepted is about this type.
    saveProfile({ name, before: enabled ? { type } : {}, after: { enabled } }).then(() => setNotice(null), fail);
  };
  check.onclick = () => {
    const checked = JSON.stringify({ ...profile, enabled: null });
    const isCurrent = () => JSON.stringify({ ...profile, enabled: null }) === checked; // else the result is outdated
    setNotice(() => ({ text: t("checking") }));
    checkProfile({ name: profile.name }).then((result) => setNotice(() => (isCurrent() ? checkNotice(result) : null)), fail);
  };
  edit.onclick = () => {
    setNotice(null);
    openEditor(profile);
  };
  remove.onclick = async () => {
    const { name } = profile;
    if (await confirmed(t("removeQuestion", { name }), t("removeHelp"), t("remove"))) removeProfile(name).catch(fail);
  };

  const update = (latest) => {
    profile = latest;
    const { name } = profile;
    node.dataset.profile = name;
    setText(title, name);
    setText(kind, t(`type.${profile.type}`));
    setText(status, t(profile.enabled ? "enabled" : "disabled"));
    setText(about, profile.description);
    setText(command, [profile.command, ...profile.args].join(" "));
    setText(check, t("check"));
    toggle.setAttribute("aria-checked", profile.enabled);
    setLabel(toggle, t("enableProfile", { name }));
    setLabel(edit, t("editProfile", { name }));
    setLabel(remove, t("removeProfile", { name }));
    showNotice(outcome, notice?.());
  };
  return { node, update };
}

// The form that adds or edits a profile. Only what the user changed is saved, so the rest stays exactly as it was.

import { confirmed } from "../confirm.js";
import { byId, setText } from "../dom.js";
import { t } from "../language.js";
import { control } from "./control.js";
import { DEFAULTS, FIELDS, USUAL } from "./fields.js";
import { checkNotice, refusalNotice, showNotice } from "./notice.js";
import { addProfile, changeProfile, checkProfile } from "./profiles.js";

const dialog = byId("editor");
const tell = (notice) => showNotice(byId("editor-notice"), notice);

function refuse(controls, error) {
  tell(refusalNotice(error));
  const faulty = controls[error.facts?.field];
  if (!faulty) return;
  if (faulty.field.more) byId("more").open = true;
  faulty.node.hidden = false;
  faulty.input.setAttribute("aria-invalid", true);
  faulty.input.focus();
}

function showFieldsOfType(controls) {
  const type = controls.type.read();
  for (const { field, node } of Object.values(controls)) node.hidden = field.types?.includes(type) === false;
  setText(byId("help-args"), t(type === "cli" ? "help.args.cli" : "help.args"));
}

/** One type's arguments would break another. A command is replaced only if the user did not choose it. */
function followType(controls, start) {
  const type = controls.type.read();
  const isUsual = Object.values(USUAL).some(({ command }) => command === controls.command.read());
  const usual = type === start.type ? start : USUAL[type];
  controls.args.write(usual.args);
  if (isUsual && usual.command) controls.command.write(usual.command);
  showFieldsOfType(controls);
}

/** `saved` is null for a new profile. */
export function openEditor(saved) {
  const start = { ...DEFAULTS, ...(saved ?? USUAL.cli) };
  const controls = Object.fromEntries(FIELDS.map((field) => [field.key, control(field, start[field.key])]));
  const all = Object.values(controls);
  const changes = () => Object.fromEntries(all.filter((one) => one.isChanged()).map((one) => [one.field.key, one.read()]));
  const attempt = (action) => {
    for (const { input } of all) input.removeAttribute("aria-invalid");
    return action({ ...start, ...changes() }).catch((error) => refuse(controls, error));
  };
  const save = async (profile) => {
    const leavesSandbox = profile.enabled && start.type === "codex" && profile.type !== "codex";
    if (leavesSandbox && !(await confirmed(t("enableQuestion", profile), t("enableHelp"), t("save"), "primary"))) return;
    await (saved ? changeProfile(saved.name, changes()) : addProfile(profile));
    dialog.close();
  };
  const check = async (profile) => {
    tell({ text: t("checking") });
    tell(checkNotice(await checkProfile(profile)));
  };
  let saving = null;

  setText(byId("editor-title"), saved ? t("editProfile", saved) : t("newProfile"));
  byId("basic-fields").replaceChildren(...all.filter(({ field }) => !field.more).map(({ node }) => node));
  byId("more-fields").replaceChildren(...all.filter(({ field }) => field.more).map(({ node }) => node));
  byId("more").open = false;
  showFieldsOfType(controls);
  tell(null);
  controls.type.input.onchange = () => followType(controls, start);
  byId("editor-check").onclick = () => attempt(check);
  byId("editor-cancel").onclick = () => dialog.close();
  byId("profile-form").onsubmit = (event) => {
    event.preventDefault();
    saving ??= attempt(save).finally(() => (saving = null));
  };
  dialog.showModal();
}

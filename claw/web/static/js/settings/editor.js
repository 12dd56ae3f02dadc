// The form that adds or edits a profile. Only what the user changed is saved, so the rest stays exactly as it is.

import { confirmed } from "../confirm.js";
import { byId, setText } from "../dom.js";
import { afterClosing, showForm } from "../forms.js";
import { t } from "../language.js";
import { control } from "./control.js";
import { ACP_ARGS, DEFAULTS, FIELDS, TYPE_DEFAULTS, USUAL_ARGS } from "./fields.js";
import { checkNotice, refusalNotice, showNotice } from "./notice.js";
import { checkProfile, saveProfile } from "./profiles-api.js";

const dialog = byId("editor");
const setNotice = (notice) => showNotice(byId("editor-notice"), notice);
const isOneOf = (lists, args) => lists.some((usual) => usual.join("\n") === args.join("\n"));

afterClosing(dialog, () => showControls([])); // a typed secret must not stay in the page

function showControls(all) {
  byId("basic-fields").replaceChildren(...all.filter(({ field }) => !field.more).map(({ node }) => node));
  byId("more-fields").replaceChildren(...all.filter(({ field }) => field.more).map(({ node }) => node));
}

function pointAt(invalid) {
  if (!invalid) return;
  if (invalid.field.more) byId("more").open = true;
  invalid.node.hidden = false;
  invalid.input.setAttribute("aria-invalid", true);
  invalid.input.focus();
}

function showFieldsOfType(controls) {
  const type = controls.type.read();
  for (const { field, node } of Object.values(controls)) node.hidden = field.types?.includes(type) === false;
  setText(byId("help-args"), t(type === "cli" ? "help.args.cli" : "help.args"));
}

/** Replaces the command and the arguments only if they are some type's defaults, never what someone typed. */
function followType(controls, start) {
  const type = controls.type.read();
  const isDefault = Object.values(TYPE_DEFAULTS).some(({ command }) => command === controls.command.read());
  const defaults = type === start.type ? start : TYPE_DEFAULTS[type];
  const keepsArgs = !isOneOf(USUAL_ARGS, controls.args.read());
  if (!keepsArgs) controls.args.write(defaults.args);
  if (isDefault && defaults.command) controls.command.write(defaults.command);
  setNotice(keepsArgs && type !== start.type ? { tone: "warn", text: t("argumentsKept") } : null);
  followCommand(controls);
  showFieldsOfType(controls);
}

/** Gives a known ACP agent its own arguments, unless the user has typed others. */
function followCommand(controls) {
  const args = controls.type.read() === "acp" && ACP_ARGS.get(controls.command.read().split("/").pop());
  if (args && isOneOf([[], ...ACP_ARGS.values()], controls.args.read())) controls.args.write(args);
}

/** Takes in someone else's value, so that the next save replaces it knowingly. */
function rebase(base, { field, variable, value }) {
  if (!variable) base[field] = value;
  else if (value === null) delete base.env[variable];
  else base.env[variable] = value;
}

/** `saved` is null for a new profile. */
export function openEditor(saved) {
  const start = { ...DEFAULTS, ...(saved ?? TYPE_DEFAULTS.cli) };
  const base = structuredClone(start); // what the user knows to be saved
  const fields = FIELDS.filter(({ key, onlyIfSet }) => !onlyIfSet || start[key].length);
  const controls = Object.fromEntries(fields.map((field) => [field.key, control(field, start[field.key])]));
  const all = Object.values(controls);
  let name = saved?.name; // there is none until it is saved, or once it has been removed elsewhere
  let saving = null;
  const isShown = () => controls.name.node.isConnected; // a late answer must not touch another profile's form

  function change() {
    const changed = all.filter((one) => one.isChanged());
    const after = Object.fromEntries(changed.map((one) => [one.field.key, one.read(start[one.field.key])]));
    if (!name) return { after: { ...start, ...after, enabled: false } };
    // Whether to ask before it leaves Codex's sandbox depends on whether it is enabled.
    const known = [...Object.keys(after), ...("type" in after ? ["enabled"] : [])];
    return { name, before: Object.fromEntries(known.map((key) => [key, base[key]])), after };
  }

  function showRefusal(error) {
    const { field, conflicts = [], gone } = error.details ?? {};
    const notice = refusalNotice(error);
    if (gone) name = null;
    for (const conflict of conflicts) rebase(base, conflict);
    const advice = gone ? t("saveAsNew") : conflicts.length ? t("saveToReplace") : "";
    setNotice({ ...notice, detail: [notice.detail, advice].filter(Boolean).join("\n") });
    for (const key of [field, ...conflicts.map((each) => each.field)]) pointAt(controls[key]);
  }

  function attempt(action) {
    for (const { input } of all) input.removeAttribute("aria-invalid");
    return action(change()).catch((error) => isShown() && showRefusal(error));
  }

  async function save(wanted) {
    const leavesSandbox = name && base.enabled && base.type === "codex" && (wanted.after.type ?? "codex") !== "codex";
    if (leavesSandbox && !(await confirmed(t("enableQuestion", { name }), t("enableHelp"), t("save"), "primary"))) return;
    await saveProfile(wanted);
    if (isShown()) dialog.close();
  }

  async function check(wanted) {
    setNotice({ text: t("checking") });
    const result = await checkProfile(wanted);
    if (!isShown()) return;
    // The answer says nothing of what was typed since.
    setNotice(JSON.stringify(wanted) === JSON.stringify(change()) ? checkNotice(result) : null);
  }

  setText(byId("editor-title"), saved ? t("editProfile", saved) : t("newProfile"));
  showControls(all);
  byId("more").open = false;
  showFieldsOfType(controls);
  setNotice(null);
  controls.type.input.onchange = () => followType(controls, start);
  controls.command.input.oninput = () => followCommand(controls);
  byId("editor-check").onclick = () => attempt(check);
  byId("profile-form").oninput = () => byId("editor-notice").matches(".good") && setNotice(null);
  byId("profile-form").onsubmit = (event) => {
    event.preventDefault();
    saving ??= attempt(save).finally(() => (saving = null));
  };
  byId("editor-cancel").onclick = showForm(dialog, () => all.some((one) => one.isChanged()));
}

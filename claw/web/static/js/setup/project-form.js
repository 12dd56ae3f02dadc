// The form that adds or edits a project. Only what the user changed is sent, so edits from elsewhere are kept.

import { call } from "../api.js";
import { element } from "../dom.js";
import { t } from "../language.js";
import { projectPath, send } from "./api.js";
import { field, showDialog } from "./dialog.js";

const LEVELS = ["read", "edit", "develop", "full"];
const TYPING_PAUSE_MS = 150;

export const projectTitle = ({ name, isDefault }) => (isDefault ? t("setup.defaultProject") : name);

function fieldsOf(project, values, profiles) {
  const isDefault = project?.isDefault;
  const text = (name, more = {}) => {
    const help = (isDefault && t(`setup.help.${name}.default`)) || t(`setup.help.${name}`);
    return field(name, { label: t(`setup.field.${name}`), help, value: values[name] ?? "", class: "mono", ...more });
  };
  // A value that the file has stays on offer, even one that is wrong, so that opening the form changes nothing.
  const choice = (name, known, labelOf) => {
    const unset = (isDefault && t(`setup.unset.${name}.default`)) || t(`setup.unset.${name}`);
    const all = [...new Set([...known, values[name]])].filter(Boolean);
    return text(name, { class: "", half: true, options: [["", unset], ...all.map((each) => [each, labelOf(each) || each])] });
  };
  const level = (name) => choice(name, LEVELS, (each) => t(`setup.level.${each}`));
  return [
    text("folder"),
    ...(project ? [] : [text("name", { class: "" })]),
    level("access"),
    level("maxAccess"),
    text("check"),
    text("setup"),
    ...(isDefault ? [] : [choice("profile", profiles, String)]),
    text("model", { half: !isDefault }),
    ...(isDefault ? [text("projectRoots", { tall: true })] : []),
  ];
}

/** Offers the folders that the typed path may go on to, and the usual check for the folder that it names. */
function helpWithFolder(folder, check, isNew) {
  let timer = 0;
  async function look(completes) {
    const typed = folder.input.value;
    const found = await call("POST", "/setup/folder", { folder: typed }).catch(() => null);
    if (!found || typed !== folder.input.value) return;
    if (completes) folder.suggest(found.folders.map((path) => [path, `${path.split("/").at(-2)}/`]));
    check.suggest(found.check && !check.input.value ? [[found.check, found.check]] : []);
  }
  folder.input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(look, TYPING_PAUSE_MS, true);
  };
  check.input.oninput = () => check.suggest([]);
  look(isNew);
}

/** `project` is null for a new one, whose form may start with a `folder`. */
export function openProjectForm(project, profiles, folder = "") {
  const seen = { ...project?.fields };
  const fields = fieldsOf(project, project?.fields ?? { folder }, profiles);
  const byName = Object.fromEntries(fields.map((each) => [each.name, each]));
  const valuesOf = (some) => Object.fromEntries(some.map(({ name, input }) => [name, input.value]));
  for (const [name, variable] of Object.entries(project?.overriddenBy ?? {})) byName[name].lock(variable);

  function add() {
    const { name, ...typed } = valuesOf(fields);
    const asking = { question: t("setup.addProjectQuestion"), action: t("setup.add") };
    return send("POST", "/projects", { name, fields: typed }, asking);
  }

  async function change() {
    const changed = valuesOf(fields.filter((each) => each.isChanged()));
    const body = { fields: changed, seen: Object.fromEntries(Object.keys(changed).map((name) => [name, seen[name]])) };
    const asking = { question: t("setup.changeQuestion", { name: projectTitle(project) }), action: t("save") };
    try {
      return await send("PATCH", projectPath(project.name), body, asking);
    } catch (error) {
      // The user has now been told of the other edit, so saving again replaces it.
      if (error.details?.now !== undefined) seen[error.details.field] = error.details.now;
      throw error;
    }
  }

  showDialog({
    title: project ? t("setup.edit", { name: projectTitle(project) }) : t("setup.addProject"),
    body: [element("div", { class: "fields" }, ...fields.map(({ node }) => node))],
    fields: () => fields,
    action: t("save"),
    submit: async ({ close }) => (await (project ? change() : add())) && close(),
  });
  helpWithFolder(byName.folder, byName.check, !project && !folder);
}

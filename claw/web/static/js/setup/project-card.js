// One project's card, and the row of a repository that claw has found.

import { element, icon, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { projectPath, send } from "./api.js";
import { outcomeView } from "./card.js";
import { openProjectForm, projectTitle } from "./project-form.js";

function accessText({ access, maxAccess }) {
  const [start, ceiling] = [access, maxAccess].map((level) => t(`setup.level.${level}`));
  return access === maxAccess ? start : t("setup.upTo", { start, ceiling });
}

function facts({ isDefault, fields }) {
  if (!fields) return ""; // the file cannot be read
  const named = ["profile", "model", "check"].filter((name) => fields[name]);
  const listed = named.map((name) => t("setup.fact", { name: t(`setup.field.${name}`), value: fields[name] }));
  return [...(isDefault && !fields.folder ? [t("setup.whereStarted")] : []), ...listed].join("\n");
}

export function projectView(project, onRemoved) {
  const [title, level, folder] = [element("h3"), element("span", { class: "tag" }), element("code")];
  const about = element("p", { class: "help" });
  const edit = element("button", { class: "square edit" }, icon("edit"));
  const remove = element("button", { class: "square remove" }, icon("delete"));
  const outcome = outcomeView();
  const head = element("div", { class: "card-row" }, title, level);
  const foot = element("div", { class: "card-row" }, folder, edit, project.isDefault ? "" : remove);
  const node = element("li", { "data-project": project.name }, head, foot, about, outcome.node);

  edit.onclick = () => openProjectForm(project, project.profiles);
  remove.onclick = () => outcome.attempt(async () => {
    const asking = { question: t("setup.removeQuestion", project), action: t("remove"), tone: "danger" };
    if (await send("DELETE", projectPath(project.name), undefined, asking)) onRemoved();
  });

  const update = (latest) => {
    project = latest;
    const name = projectTitle(project);
    setText(title, name);
    setText(level, project.inForce ? t("setup.accessIs", { level: accessText(project.inForce) }) : t("setup.state.notServed"));
    setText(folder, project.inForce?.folder ?? project.fields.folder);
    setText(about, facts(project));
    edit.disabled = remove.disabled = !project.fields;
    setLabel(edit, t("setup.edit", { name }));
    setLabel(remove, t("setup.remove", { name }));
  };
  return { node, update };
}

export function foundView(found) {
  const add = element("button", { class: "square" }, icon("plus"));
  const node = element("li", { class: "card-row" }, element("code", {}, found.folder), add);
  add.onclick = () => openProjectForm(null, found.profiles, found.folder);
  const update = (latest) => {
    found = latest;
    setLabel(add, t("setup.addFound", found));
  };
  return { node, update };
}

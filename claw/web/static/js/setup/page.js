// The sections of Settings for projects and chat accounts: fetches them while Settings is open, and draws them.

import { call } from "../api.js";
import { byId, element, icon, keyedList, setText } from "../dom.js";
import { language, t } from "../language.js";
import { noticeNode, showNotice } from "../settings/notice.js";
import { change, keepFresh, onChange, state } from "../state.js";
import { accountView } from "./account-card.js";
import { openAccountForm } from "./account-form.js";
import { errorNotice } from "./api.js";
import { foundView, projectView } from "./project-card.js";
import { openProjectForm } from "./project-form.js";

let setup = null; // claw's last answer
let failure = null; // of the last fetch

async function fetchSetup() {
  if (state.view !== "settings") return { answer: setup };
  return call("GET", "/setup").then((answer) => ({ answer }), (error) => ({ answer: setup, error }));
}

function trouble() {
  if (state.connection === "offline") return { tone: "warn", text: t("reconnecting") };
  if (failure) return errorNotice(failure);
  return setup?.trouble && { tone: "bad", text: setup.trouble.text, detail: setup.trouble.more };
}

/** A section with a heading, a button that adds, and a list of cards. */
function section(name, addLabel, onAdd) {
  const title = element("h2", { id: `${name}-title`, tabindex: -1 });
  const [label, help] = [element("span"), element("p", { class: "help" })];
  const add = element("button", { id: `add-${name}`, class: "outlined" }, icon("plus"), label);
  const list = element("ul", { id: `${name}-list`, class: "cards" });
  const head = element("div", { class: "section-head" }, title, add);
  add.onclick = onAdd;
  const update = () => {
    setText(title, t(`setup.${name}`));
    setText(label, t(addLabel));
    setText(help, t(`setup.${name}.help`));
    add.disabled = !setup;
  };
  const node = element("section", { class: "column", "aria-labelledby": title.id }, head, help, list);
  return { node, title, list, update };
}

/** ClawMessenger can have only one account. */
const kindsToAdd = () => setup.kinds.filter((kind) => !kind.registers || !setup.accounts.some(({ name }) => name === kind.name));

export function startSetup() {
  const projects = section("projects", "setup.addProject", () => openProjectForm(null, setup.profiles));
  const accounts = section("chat-accounts", "setup.addAccount", () => openAccountForm(null, kindsToAdd()));
  const [fileNotice, removalNotice, path] = [noticeNode(), noticeNode(), element("p", { class: "help" })];
  const [foundTitle, foundList] = [element("summary"), element("ul", { class: "cards" })];
  const found = element("details", { id: "found-projects" }, foundTitle, foundList);
  fileNotice.id = "setup-trouble";
  projects.node.prepend(fileNotice);
  projects.node.append(found);
  accounts.node.append(removalNotice, path);
  byId("setup").append(projects.node, accounts.node);

  function onRemoved(text) {
    showNotice(removalNotice, text && { tone: "warn", text });
    accounts.title.focus();
  }
  const showProjects = keyedList(projects.list, ({ name }) => name, (project) => projectView(project, () => projects.title.focus()));
  const showFound = keyedList(foundList, ({ folder }) => folder, foundView);
  const showAccounts = keyedList(accounts.list, ({ name }) => name, (account) => accountView(account, onRemoved));
  found.ontoggle = () => change(); // there may be a thousand, so they are drawn only while it is open

  keepFresh(() => [state.view, state.health.links, language], fetchSetup, ({ answer, error }) => {
    [setup, failure] = [answer, error];
  });
  onChange(() => {
    if (state.view !== "settings") return;
    projects.update();
    accounts.update();
    showNotice(fileNotice, trouble());
    found.hidden = !setup?.found.length;
    if (!setup) return;
    const { profiles, kinds } = setup;
    showProjects(setup.projects.map((project) => ({ ...project, profiles })));
    setText(foundTitle, t("setup.found", { count: setup.found.length }));
    showFound(found.open ? setup.found.map((each) => ({ ...each, profiles })) : []);
    showAccounts(setup.accounts.map((account) => ({ ...account, kind: kinds.find(({ name }) => name === account.kind) })));
    setText(path, t("setup.savedIn", setup));
  });
}

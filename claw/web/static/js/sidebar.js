// The list of chats, which is a drawer on a phone.

import { createChat, deleteChat, renameChat } from "./chats.js";
import { confirmed } from "./confirm.js";
import { byId, element, icon, isComposing, keyedList, setLabel, setText } from "./dom.js";
import { t } from "./language.js";
import { navigate } from "./navigation.js";
import { chatsByRecency, onChange, report, state } from "./state.js";

const titleOf = (chat) => chat?.title || t("untitled");

function setDrawer(open) {
  byId("app").classList.toggle("drawer-open", open);
  byId("menu").setAttribute("aria-expanded", open);
  byId("chat").inert = open;
}

function goToChat() {
  setDrawer(false);
  navigate({});
  if (matchMedia("(pointer: fine)").matches) byId("message").focus();
}

function goToSettings() {
  setDrawer(false);
  navigate({ view: "settings" });
  byId("close-settings").focus();
}

async function askToDelete(id) {
  const question = t("deleteQuestion", { title: titleOf(state.chats.get(id)) });
  if (await confirmed(question, t("deleteHelp"), t("delete"))) deleteChat(id).then(goToChat, report);
}

function startRenaming(id, row, opener) {
  const before = state.chats.get(id).title;
  const field = element("input", { "aria-label": t("chatTitle"), value: before });
  const finish = (title) => {
    field.onblur = null;
    field.remove();
    if (title && title !== before) renameChat(id, title).catch(report);
  };
  field.onblur = () => finish(field.value.trim());
  field.onkeydown = (event) => {
    if (isComposing(event) || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    finish(event.key === "Enter" ? field.value.trim() : "");
    opener.focus();
  };
  row.append(field);
  field.focus();
  field.select();
}

function chatRow({ id }) {
  const opener = element("button", { class: "chat-title" });
  const rename = element("button", { class: "square rename" }, icon("edit"));
  const remove = element("button", { class: "square delete" }, icon("delete"));
  const node = element("li", { "data-chat": id }, opener, rename, remove);
  opener.onclick = () => {
    navigate({ chat: id });
    goToChat();
  };
  rename.onclick = () => startRenaming(id, node, opener);
  remove.onclick = () => askToDelete(id);
  const update = (chat) => {
    const title = titleOf(chat);
    setText(opener, title);
    setLabel(rename, t("renameChat", { title }));
    setLabel(remove, t("deleteChat", { title }));
    opener.setAttribute("aria-current", id === state.openId && state.view !== "settings");
    node.classList.toggle("busy", chat.busy);
    node.classList.toggle("asking", chat.asking);
    opener.title = chat.asking ? t("state.asking") : "";
  };
  return { node, update };
}

export function startSidebar() {
  const showChats = keyedList(byId("chats"), (chat) => chat.id, chatRow);
  onChange(() => {
    showChats(chatsByRecency());
    const { title, project } = state.chats.get(state.openId) ?? {};
    const projectName = project === null ? t("noProject") : (project ?? "");
    setText(byId("project"), projectName);
    Object.assign(byId("project"), { hidden: !projectName, title: t("projectHelp") });
    setText(byId("title"), title || t("newChat"));
    document.title = [state.view === "settings" ? t("settings") : title, "claw"].filter(Boolean).join(" · ");
    byId("open-settings").setAttribute("aria-current", state.view === "settings");
  });
  byId("open-settings").onclick = goToSettings;
  byId("close-settings").onclick = goToChat;
  byId("new-chat").onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    await createChat().catch(report);
    button.disabled = false;
    goToChat();
  };
  byId("menu").onclick = () => {
    setDrawer(true);
    byId("new-chat").focus();
  };
  byId("scrim").onclick = () => setDrawer(false);
  byId("sidebar").onkeydown = (event) => {
    if (event.key !== "Escape") return;
    setDrawer(false);
    byId("menu").focus();
  };
  matchMedia("(max-width: 760px)").onchange = () => setDrawer(false);
}

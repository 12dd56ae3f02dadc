// The list of chats, which is a drawer on a phone.

import { createChat, deleteChat, renameChat, titleOf } from "./chats.js";
import { confirmed } from "./confirm.js";
import { byId, element, icon, isComposing, keyedList, setLabel, setText, touchScreen } from "./dom.js";
import { t } from "./language.js";
import { link, navigate, onNavigate } from "./navigation.js";
import { chatsByRecency, onChange, report, state } from "./state.js";
import { timeNode } from "./times.js";

function setDrawer(open) {
  byId("app").classList.toggle("drawer-open", open);
  byId("menu").setAttribute("aria-expanded", open);
  byId("chat").inert = open;
}

/** Where the user has gone, the focus follows. On a touch screen it would bring up the keyboard. */
function followNavigation() {
  setDrawer(false);
  if (state.view === "chat") byId(touchScreen.matches ? "scroller" : "message").focus({ preventScroll: true });
  else byId(state.view).querySelector("header button")?.focus();
}

async function askToDelete(id) {
  const question = t("deleteQuestion", { title: titleOf(state.chats.get(id)) });
  if (!(await confirmed(question, t("deleteHelp"), t("delete")))) return;
  await deleteChat(id).catch(complain);
  const canType = state.view === "chat" && !byId("chat").inert && !touchScreen.matches;
  byId(canType ? "message" : "new-chat").focus();
}

/** The drawer would hide what the chat says of a failure. */
function complain(error) {
  setDrawer(false);
  report(error);
}

/** The field stays until claw has taken the title, so a refusal loses nothing. */
function startRenaming(id, row, opener) {
  if (row.querySelector("input")) return row.querySelector("input").focus();
  const before = state.chats.get(id).title;
  const field = element("input", { "aria-label": t("chatTitle"), value: before });
  const why = element("small", { role: "alert" });
  const close = () => {
    field.onblur = null;
    if (document.activeElement === field) opener.focus();
    field.remove();
    why.remove();
  };
  const save = async () => {
    const title = field.value.trim();
    try {
      if (title && title !== before) await renameChat(id, title);
      close();
    } catch (error) {
      setText(why, error.message);
    }
  };
  field.onblur = save;
  field.onkeydown = (event) => {
    if (isComposing(event) || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") save();
    else close();
  };
  row.append(field, why);
  field.focus();
  field.select();
}

/** What the chat needs or does, as the name of its row's class. */
function statusOf(chat) {
  if (chat.asking) return "asking";
  if (chat.busy) return "busy";
  return state.unread.has(chat.id) ? "unread" : "";
}

function chatRow({ id }) {
  const title = element("span", { class: "chat-title" });
  const status = element("span", { class: "visually-hidden" });
  const time = timeNode({ isBrief: true });
  const opener = link({ chat: id });
  const rename = element("button", { class: "square rename" }, icon("edit"));
  const remove = element("button", { class: "square delete" }, icon("delete"));
  const node = element("li", { "data-chat": id }, opener, rename, remove);
  opener.append(title, status, time.node);
  rename.onclick = () => startRenaming(id, node, opener);
  remove.onclick = () => askToDelete(id);
  const update = (chat) => {
    setText(title, titleOf(chat));
    setText(status, t(`chatIs.${statusOf(chat)}`));
    time.update(chat.updatedAt);
    setLabel(rename, t("renameChat", { title: titleOf(chat) }));
    setLabel(remove, t("deleteChat", { title: titleOf(chat) }));
    opener.setAttribute("aria-current", id === state.openId && ["chat", "changes"].includes(state.view));
    node.className = statusOf(chat);
  };
  return { node, update };
}

export function startSidebar() {
  const showChats = keyedList(byId("chats"), (chat) => chat.id, chatRow);
  onChange(() => {
    const chats = chatsByRecency();
    const elsewhere = chats.filter(({ id }) => id !== state.openId).map(statusOf);
    showChats(chats);
    setText(byId("title"), state.chats.get(state.openId)?.title || t("newChat"));
    byId("menu").dataset.news = ["asking", "unread"].find((status) => elsewhere.includes(status)) ?? "";
    for (const view of ["overview", "settings"]) byId(`open-${view}`).setAttribute("aria-current", state.view === view);
  });
  onNavigate(followNavigation);
  for (const view of ["overview", "settings"]) {
    byId(`open-${view}`).onclick = () => navigate({ view });
    byId(`close-${view}`).onclick = () => navigate({});
  }
  byId("new-chat").onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    await createChat().catch(complain);
    button.disabled = false;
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

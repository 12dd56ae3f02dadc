// The Changes panel: the review of what a chat has changed. This module puts its parts together.

import { byId, element, icon, setText } from "../dom.js";
import { t } from "../language.js";
import { navigate, onNavigate } from "../navigation.js";
import { change, onChange, state } from "../state.js";
import { actionsView } from "./actions.js";
import { commentEditor } from "./comment-editor.js";
import { commentList } from "./comment-list.js";
import { commentsOf, sendComments } from "./comments.js";
import { iconButton, worded } from "./controls.js";
import { filesView } from "./files.js";
import { keepListingFresh, refresh, shown } from "./listing.js";
import { replyView } from "./reply.js";
import { scopesView } from "./scopes.js";
import { summaryView } from "./summary.js";

/** The button that opened the panel gets the focus back, so a reader of the chat keeps their place. */
function returnFocusOnClose() {
  let [wasOpen, opener] = [state.view === "changes", null];
  byId("chat").addEventListener("click", ({ target }) => (opener = target.closest("button")), true);
  onNavigate(() => {
    const button = opener?.offsetParent && !opener.disabled ? opener : byId("open-changes");
    if (wasOpen && state.view === "chat" && state.loaded) button.focus({ preventScroll: true });
    wasOpen = state.view === "changes";
  });
}

export function startChanges() {
  const [heading, place] = [worded("h1", "changes"), element("span", { id: "changes-place" })];
  const back = iconButton("back", "backToChat", () => navigate({}));
  const again = iconButton("refresh", "changes.refresh", refresh);
  const header = element("header", {}, back, element("div", { id: "changes-heading" }, heading, place), again);

  const openEditor = commentEditor();
  const findComment = (id) => commentsOf(state.openId).find((comment) => comment.id === id);
  /** Takes a new comment, or a stored one's id. Returns whether it exists afterwards. */
  const edit = async (wanted) => {
    const comment = findComment(wanted) ?? wanted;
    const { number } = comment.text ? files.asItStands(comment) : comment;
    await openEditor(number === comment.number ? comment : { ...comment, number, version: "" });
    return Boolean(findComment(comment.id));
  };
  const focusBody = () => body.focus({ preventScroll: true });
  const [scopes, files, comments] = [scopesView(), filesView(edit), commentList(edit, focusBody)];
  const [summary, unlisted] = [summaryView(files), element("p", { class: "remark" })];
  const parts = [...scopes.nodes, ...summary.nodes, files.node, unlisted, comments.node];
  const body = element("div", { id: "changes-body", tabindex: -1 }, element("div", { class: "changes-column" }, ...parts));

  const reply = replyView(focusBody);
  const actions = actionsView(reply.expect);
  const [problem, sendLabel] = [element("p", { class: "notice", role: "alert" }), element("span")];
  const send = element("button", { id: "send-comments", class: "primary" }, icon("comment"), sendLabel);
  const footer = element("footer", {}, problem, reply.node, element("div", { class: "bar" }, send, actions.node));
  const currentComments = () => commentsOf(state.openId).map(files.asItStands);

  send.onclick = () => {
    const [showReply, unsent] = [reply.expect(), currentComments()];
    if (!unsent.length) return; // the second half of a double click
    try {
      sendComments(state.openId, unsent);
    } catch {
      return change({ problem: t("storageFull") });
    }
    showReply();
  };

  function drawNotice(folder) {
    const isReadOnly = Boolean(folder?.project) && !folder.writable;
    const warning = t(state.connection === "offline" ? "changes.offline" : isReadOnly ? "changes.readOnly" : "");
    problem.className = `notice ${state.problem ? "bad" : "warn"}`;
    setText(problem, state.problem || warning);
  }

  function draw() {
    if (state.view !== "changes") return reply.forget();
    const { folder, listing, error, isFetching } = shown();
    setText(place, [folder?.project, folder?.branch, state.chats.get(state.openId)?.title].filter(Boolean).join(" · "));
    body.setAttribute("aria-busy", isFetching);
    scopes.update(folder);
    files.update(listing, commentsOf(state.openId));
    summary.update(listing, error);
    const hidden = listing ? listing.count - listing.files.length : 0;
    setText(unlisted, hidden ? t("changes.moreFiles", { count: hidden }) : "");
    const unsent = currentComments();
    comments.update(unsent);
    send.hidden = !unsent.length;
    setText(sendLabel, t(unsent.length === 1 ? "changes.sendOne" : "changes.sendSome", { count: unsent.length }));
    drawNotice(folder);
    actions.update(listing, reply.update());
  }

  byId("changes").append(header, body, footer);
  keepListingFresh();
  onChange(draw);
  returnFocusOnClose();
}

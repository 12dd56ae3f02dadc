// The dialog before a commit. It names the files that would go in, and takes a message.

import { element, setText } from "../dom.js";
import { showForm } from "../forms.js";
import { t } from "../language.js";
import { load, save } from "../storage.js";
import { formDialog, textButton, worded } from "./controls.js";

const MAX_MESSAGE = 10_000; // characters

/** Returns `open(listing)`. `commit(chat, body, onSent)` starts the commit, or throws. */
export function commitForm(commit) {
  let listing = null; // as it was when the dialog opened, so that nothing newer is committed unseen
  const [heading, help] = [element("h2"), element("p")];
  const files = element("ul", { class: "commit-files", tabindex: 0, "data-label": "changes.filesToCommit" });
  const [takesAll, others] = [element("input", { type: "checkbox" }), element("span")];
  const box = element("label", { class: "box" }, takesAll, others);
  const message = element("textarea", { rows: 2, "aria-describedby": "commit-help" });
  const field = element("label", { class: "field" }, worded("span", "changes.message"), message);
  const hint = worded("p", "changes.messageHelp", { id: "commit-help" });
  const notice = element("p", { class: "notice bad", role: "alert" });
  const submit = worded("button", "changes.commit", { class: "primary" });
  const buttons = [textButton("cancel", "outlined", () => dialog.close()), submit];
  const dialog = formDialog("commit-form", heading, [help, files, box, field, hint, notice, ...buttons], start);

  function drawFiles() {
    const { own, others: rest, own_count: ownCount, others_count: othersCount } = listing.uncommitted;
    const count = ownCount + (takesAll.checked ? othersCount : 0);
    setText(heading, t(count === 1 ? "changes.commitOne" : "changes.commitSome", { count, branch: listing.branch }));
    const caution = listing.kind === "chat" ? "" : t("changes.commitTakesAllTurns");
    setText(help, ownCount ? caution : t("changes.noneOfThisChat"));
    files.replaceChildren(...[...own, ...(takesAll.checked ? rest : [])].map((name) => element("li", {}, name)));
    files.ariaLabel = t("changes.filesToCommit");
    setText(others, t("changes.takeOthers", { count: othersCount }));
    [box.hidden, help.hidden] = [!(ownCount && othersCount), !help.textContent];
  }

  async function start() {
    if (submit.disabled) return;
    if (message.value.length > MAX_MESSAGE) return setText(notice, t("changes.tooLong", { limit: MAX_MESSAGE }));
    submit.disabled = true;
    try {
      const { state } = listing.uncommitted;
      const body = { action: "commit", state, all: takesAll.checked, message: message.value };
      await commit(listing.chat, body, () => dialog.close());
    } catch (error) {
      setText(notice, error.message);
    }
    submit.disabled = false;
  }

  takesAll.onchange = drawFiles;
  // The message is kept until the branch moves, so neither Cancel nor a failed hook loses it.
  message.oninput = () =>
    save("commit-message", { chat: listing.chat, head: listing.uncommitted.head, text: message.value });

  return (shown) => {
    listing = shown;
    const kept = load("commit-message");
    message.value = kept?.chat === listing.chat && kept.head === listing.uncommitted.head ? kept.text : "";
    takesAll.checked = !listing.uncommitted.own_count;
    setText(notice, "");
    drawFiles();
    showForm(dialog, () => false);
    message.focus();
  };
}

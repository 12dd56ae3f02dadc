// The dialog in which a comment is written. It lies above the diff, so a refresh cannot take the words away.

import { element, setText } from "../dom.js";
import { showForm } from "../forms.js";
import { t } from "../language.js";
import { commentsOf, MAX_COMMENTS, MAX_TEXT, placeOf, removeComment, saveComment } from "./comments.js";
import { formDialog, textButton, worded } from "./controls.js";

/** Returns `edit(comment)`, whose promise is kept when the dialog has closed. */
export function commentEditor() {
  let [edited, cancel] = [null, null];
  const heading = element("h2");
  const code = element("pre", { class: "quoted-line", tabindex: 0 });
  const text = element("textarea", { rows: 3 });
  const field = element("label", { class: "field" }, worded("span", "changes.comment"), text);
  const notice = element("p", { class: "notice bad", role: "alert" });
  const remove = textButton("changes.remove", "outlined apart", removeAndClose);
  const save = worded("button", "changes.save", { class: "primary" });
  const buttons = [remove, textButton("cancel", "outlined", () => cancel()), save];
  const dialog = formDialog("comment-editor", heading, [code, field, notice, ...buttons], submit);

  function removeAndClose() {
    removeComment(edited);
    dialog.close();
  }

  function submit() {
    const words = text.value.trim();
    if (!words) return removeAndClose();
    if (words.length > MAX_TEXT) return setText(notice, t("changes.tooLong", { limit: MAX_TEXT }));
    try {
      saveComment({ ...edited, text: words });
    } catch {
      return setText(notice, t("storageFull"));
    }
    dialog.close();
  }

  return (comment) => {
    edited = comment;
    const isOneTooMany = !comment.text && commentsOf(comment.chat).length >= MAX_COMMENTS;
    setText(heading, placeOf(comment));
    setText(code, comment.code || " ");
    setText(notice, isOneTooMany ? t("changes.tooManyComments", { limit: MAX_COMMENTS }) : "");
    [text.value, field.hidden, remove.hidden] = [comment.text, isOneTooMany, !comment.text];
    cancel = showForm(dialog, () => text.value.trim() !== comment.text);
    text.focus();
    return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  };
}

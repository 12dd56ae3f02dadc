// The list of all unsent comments. It also holds those whose lines the diff no longer shows.

import { element, icon, keyedList, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { placeOf, removeComment } from "./comments.js";
import { worded } from "./controls.js";

/** `edit(id)` opens the editor. `onGone` gets the focus somewhere when a comment has taken it along. */
export function commentList(edit, onGone) {
  const list = element("ul");
  const heading = worded("h2", "changes.comments", { id: "comments-title" });
  const node = element("section", { id: "comments", "aria-labelledby": heading.id }, heading, list);

  function itemView(first) {
    const [place, text] = [element("strong"), element("p")];
    const code = element("code", {}, first.code);
    const outdated = worded("small", "changes.outdated");
    const [change, remove] = ["edit", "delete"].map((name) => element("button", { class: "square" }, icon(name)));
    const item = element("li", {}, element("div", {}, place, code, outdated, text), change, remove);
    const leave = () => {
      const neighbour = (item.nextSibling ?? item.previousSibling)?.querySelector("button");
      if (neighbour) neighbour.focus();
      else onGone();
    };
    change.onclick = async () => (await edit(first.id)) || leave();
    remove.onclick = () => {
      leave();
      removeComment(first);
    };
    const update = (comment) => {
      setText(place, placeOf(comment));
      setText(text, comment.text);
      outdated.hidden = !comment.isOutdated;
      setLabel(change, t("changes.editComment", { place: placeOf(comment) }));
      setLabel(remove, t("changes.removeComment", { place: placeOf(comment) }));
    };
    return { node: item, update };
  }

  const show = keyedList(list, (comment) => comment.id, itemView);
  const update = (comments) => {
    node.hidden = !comments.length;
    show(comments);
  };
  return { node, update };
}

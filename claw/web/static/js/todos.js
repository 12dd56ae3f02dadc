// The agent's to-do list in a running turn, as a checklist.

import { element, icon, keyedList, setLabel, setText } from "./dom.js";
import { t } from "./language.js";

function itemView() {
  const status = element("span", { class: "visually-hidden" });
  const text = element("span");
  const node = element("li", {}, element("span", { class: "tick" }, icon("check")), status, text);
  const update = (todo) => {
    node.dataset.status = todo.status;
    setText(status, t(`todo.${todo.status}`));
    setText(text, todo.text);
  };
  return { node, update };
}

export function todosView() {
  const heading = element("small");
  const list = element("ul", { tabindex: 0 });
  const node = element("div", { class: "todos", hidden: "" }, heading, list);
  const show = keyedList(list, (todo) => todo.index, itemView);
  let shownNext = -1;
  const update = (todos) => {
    node.hidden = !todos.length;
    show(todos.map((todo, index) => ({ ...todo, index })));
    if (node.hidden) return;
    const done = todos.filter(({ status }) => status === "done").length;
    setText(heading, t("todos", { done, count: todos.length }));
    setLabel(list, heading.textContent);
    // A long list scrolls. It follows the work only when that moves on, so that a reader can look around.
    const running = todos.findIndex(({ status }) => status === "running");
    const next = running < 0 ? todos.findIndex(({ status }) => status === "pending") : running;
    if (next === shownNext) return;
    shownNext = next;
    requestAnimationFrame(() => list.children[next] && (list.scrollTop = list.children[next].offsetTop - list.clientHeight / 3));
  };
  return { node, update };
}

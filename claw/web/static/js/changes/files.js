// The list of changed files. Each opens to its diff, which is fetched once it comes into sight.

import { element, icon, keyedList, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { change } from "../state.js";
import { lineOf, newComment, numberOf } from "./comments.js";
import { linesView } from "./lines.js";
import { get, pathIn, refresh } from "./listing.js";

const OPEN_FILES = 8; // of a larger change, the list is shown first
const OPEN_LINES = 400;

export const counts = ({ added, removed }) =>
  element("span", { class: "counts" }, element("ins", {}, `+${added}`), " ", element("del", {}, `−${removed}`));

/** The file's own name stands out from its folder. */
function nameOf({ name, old_name: oldName }) {
  const start = name.lastIndexOf("/") + 1;
  const before = (oldName ? `${oldName} → ` : "") + name.slice(0, start);
  return element("span", { class: "path" }, before, element("b", {}, name.slice(start)));
}

/** What there is to say of a file besides its lines. */
function remarkOn({ binary, modes, added, removed, status }) {
  if (binary) return t("changes.binaryHelp");
  if (modes) return t("changes.modes", { before: modes[0].slice(-3), after: modes[1].slice(-3) });
  return added + removed ? "" : t(status === "renamed" ? "changes.onlyRenamed" : "changes.emptyFile");
}

function fileView(file, { edit, setOpen }) {
  let [listing, comments, placed] = [null, [], []];
  let page = { more: file.added + file.removed > 0, left: 0 }; // the last that was fetched
  let [isFetching, error] = [false, null];
  const diff = linesView((line, id) => {
    edit(id ?? placed.find(([, each]) => each === line)?.[0].id ?? newComment(listing, file, line));
  });
  const [status, noted] = [element("span", { class: `badge ${file.status}` }), element("span", { class: "noted" })];
  const sizes = file.binary ? [] : [counts(file)];
  const toggle = element("button", {}, icon("fold"), nameOf(file), noted, status, ...sizes);
  const [remark, progress] = [element("p", { class: "remark" }), element("p", { class: "remark", role: "status" })];
  const more = element("button", { class: "more" });
  const body = element("div", { class: "file-diff" }, remark, diff.node, progress, more);
  const node = element("li", {}, element("h2", {}, toggle), body);
  // Closed files are never in sight.
  const watcher = new IntersectionObserver((all) => all.some((each) => each.isIntersecting) && fetchFirst());
  const fetchFirst = () => diff.lines.length || error || fetchMore();

  async function fetchMore() {
    if (isFetching || !page.more) return;
    [isFetching, error] = [true, null];
    draw();
    try {
      page = await get(`${pathIn(listing, file.id)}&from=${diff.lines.length}`);
      const first = diff.append(page.lines);
      if (document.activeElement === more) first?.focus({ preventScroll: true });
      watcher.disconnect();
    } catch (caught) {
      error = caught;
      if (error.status === 409) refresh();
    }
    isFetching = false;
    draw();
    change();
  }

  function draw() {
    placed = comments.map((comment) => [comment, lineOf(comment, file, diff.lines)]).filter(([, line]) => line);
    diff.showComments(placed);
    diff.node.hidden = !diff.lines.length;
    setLabel(diff.node, t("changes.diffOf", file));
    setText(status, t(`changes.${file.status}`));
    const count = comments.length;
    setText(noted, count ? t(count === 1 ? "changes.oneComment" : "changes.someComments", { count }) : "");
    setText(remark, remarkOn(file));
    const rest = page.left && !page.more ? t("changes.restInPatch", { count: page.left }) : "";
    setText(progress, error?.message ?? (page.more && !diff.lines.length ? t("changes.loading") : rest));
    setText(more, error ? t("changes.tryAgain") : t("changes.moreLines", { count: page.left }));
    more.hidden = !error && !(page.more && diff.lines.length);
  }

  toggle.onclick = () => {
    setOpen(file, body.hidden);
    if (node.getBoundingClientRect().top < toggle.getBoundingClientRect().top - 2) node.scrollIntoView(); // it was stuck
  };
  more.onclick = fetchMore;
  watcher.observe(body);

  const update = (item) => {
    const triesAgain = error && error.status !== 409 && listing !== item.listing;
    ({ listing, comments } = item);
    body.hidden = !item.isOpen;
    toggle.setAttribute("aria-expanded", item.isOpen);
    draw();
    if (triesAgain) fetchMore();
    else if (comments.some(({ version }) => version !== file.id)) fetchFirst(); // to see where their lines are now
  };

  /** A comment's line number in this version. Null if the line is gone, and undefined while that is not known. */
  const numberFor = (comment) => {
    const line = placed.find(([each]) => each.id === comment.id)?.[1];
    if (line) return numberOf(line);
    return comment.version === file.id || (page.more && !diff.lines.length) ? undefined : null;
  };
  return { node, update, numberFor };
}

/** `edit` takes a new comment, or the id of a stored one. */
export function filesView(edit) {
  const node = element("ul", { id: "changed-files" });
  const views = new WeakMap(); // by node
  let opened = new Map(); // the user's choices, by name
  let drawn = {};
  let items = [];

  function setOpen(file, isOpen) {
    opened.set(file.name, isOpen);
    drawn.key = "";
    change();
  }

  const show = keyedList(node, ({ file }) => file.id, ({ file }) => {
    const view = fileView(file, { edit, setOpen });
    views.set(view.node, view);
    return view;
  });

  /** It does nothing unless something has changed, since a running turn redraws the page many times a second. */
  function update(listing, comments) {
    const key = JSON.stringify([comments, t("changes")]);
    if (drawn.listing === listing && drawn.key === key) return;
    if (!listing) opened = new Map();
    drawn = { listing, key };
    const isSmall = listing?.count <= OPEN_FILES;
    items = (listing?.files ?? []).map((file) => {
      const isOpen = opened.get(file.name) ?? (isSmall && file.added + file.removed <= OPEN_LINES);
      return { file, listing, isOpen, comments: comments.filter((comment) => comment.file === file.name) };
    });
    const focused = [...node.children].findIndex((child) => child.contains(document.activeElement));
    show(items);
    // A file whose diff has changed is drawn anew, and would take the focus with it.
    if (focused >= 0 && !node.contains(document.activeElement)) {
      (node.children[focused] ?? node.lastChild)?.querySelector("button").focus({ preventScroll: true });
    }
  }

  /** A comment as it stands now. Only the scope in which it was written can tell that. */
  function asItStands(comment) {
    if (drawn.listing?.scope !== comment.scope || drawn.listing.failed) return comment;
    const index = items.findIndex(({ file }) => file.name === comment.file);
    const number = index < 0 ? null : views.get(node.children[index]).numberFor(comment);
    return { ...comment, number: number ?? comment.number, isOutdated: number === null };
  }

  const isAnyOpen = () => items.some((item) => item.isOpen);

  function toggleAll() {
    const isOpen = !isAnyOpen();
    for (const { file } of items) setOpen(file, isOpen);
  }

  return { node, update, asItStands, isAnyOpen, toggleAll };
}

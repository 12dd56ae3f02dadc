// One chat account's card: its bot, its connection, its switch, and its buttons.

import { element, icon, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { openAccountForm, titled } from "./account-form.js";
import { accountPath, send } from "./api.js";
import { outcomeView } from "./card.js";
import { button } from "./dialog.js";
import { openPeople } from "./people.js";

/** `onRemoved` gets what claw has to add, since the card is gone by then. */
export function accountView(account, onRemoved) {
  const path = accountPath(account.name);
  const named = () => ({ ...account, ...titled(account.name, account.kind) });
  const [title, status] = [element("h3"), element("span", { class: "card-status dot" })];
  const toggle = element("button", { class: "switch", role: "switch" });
  const about = element("p", { class: "help" });
  const pair = button("", () => openPeople(named(), { pairs: true }));
  const people = button("", () => openPeople(named()));
  const scanAgain = button("", () => openAccountForm(named(), [account.kind]), "primary retry");
  const edit = element("button", { class: "square edit" }, icon("edit"));
  const remove = element("button", { class: "square remove" }, icon("delete"));
  const outcome = outcomeView();
  const head = element("div", { class: "card-row" }, title, status, toggle);
  const foot = element("div", { class: "card-row" }, pair, people, edit, remove);
  const node = element("li", { "data-chat-account": account.name }, head, about, scanAgain, foot, outcome.node);

  toggle.onclick = () => outcome.attempt(async () => {
    const asking = { question: t("setup.enableQuestion", { name: named().title }), action: t("enable") };
    await send("PUT", `${path}/enabled`, { enabled: account.state === "disabled" }, asking);
  });
  edit.onclick = () => openAccountForm(named(), [account.kind]);
  remove.onclick = () => outcome.attempt(async () => {
    const asking = { question: t("setup.removeQuestion", { name: named().title }), action: t("remove"), tone: "danger" };
    const answer = await send("DELETE", path, undefined, asking);
    if (answer) onRemoved(answer.notice);
  });

  const update = (latest) => {
    account = latest;
    const { state, bot, server, trouble, setBy } = account;
    const name = named().title;
    const where = [bot, server === account.kind.server ? "" : server].filter(Boolean).join(" · ");
    setText(title, name);
    setText(status, t(`setup.state.${state}`));
    status.dataset.state = state;
    setText(about, [where, trouble, setBy && t("setup.overridden", { variable: setBy })].filter(Boolean).join("\n"));
    setText(scanAgain, t("setup.scanAgain"));
    scanAgain.hidden = !(account.kind.scans && state === "disconnected");
    setText(pair, t("setup.pair"));
    setText(people, t("setup.people"));
    pair.disabled = people.disabled = !account.isInForce;
    edit.disabled = remove.disabled = Boolean(setBy);
    toggle.setAttribute("aria-checked", state !== "disabled");
    setLabel(toggle, t("setup.use", { name }));
    setLabel(edit, t("setup.credentialsOf", { name }));
    setLabel(remove, t("setup.remove", { name }));
  };
  return { node, update };
}

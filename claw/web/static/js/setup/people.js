// The dialog of who may use an account: a pairing code, the people with access, and those who were turned away.

import { call } from "../api.js";
import { element, keyedList, setLabel, setText } from "../dom.js";
import { t } from "../language.js";
import { copyButton } from "../markdown.js";
import { noticeNode, showNotice } from "../settings/notice.js";
import { timeText } from "../times.js";
import { accountPath, send } from "./api.js";
import { button, field, showDialog } from "./dialog.js";
import { linkButton, phoneLink } from "./qr.js";

const LOOK_EVERY_MS = 1500; // pairing happens in the chat app, and no event tells the page

const nameOf = (user) => (user === "*" ? t("setup.everyone") : user);
const line = (text) => element("p", {}, text);

function warningNode(text) {
  const node = noticeNode();
  showNotice(node, { tone: "warn", text });
  return node;
}

function codeNodes({ command, seconds, firstStep, link, linkHeading, linkPairs, qr }, service) {
  const byLink = link ? [phoneLink(t("setup.openIn", { service }), link, qr)] : [];
  return [
    ...(firstStep ? [line(firstStep)] : []),
    ...(linkPairs ? [line(t("setup.pairByLink"))] : []),
    ...(linkHeading ? [line(linkHeading)] : []),
    ...byLink,
    line(t(linkPairs ? "setup.orSendCode" : "setup.sendCode")),
    element("div", { class: "pair-code" }, element("code", {}, command), copyButton("setup.copyCode", () => command)),
    element("p", { class: "help" }, t("setup.codeLasts", { time: timeText(Date.now() / 1000 + seconds) })),
  ];
}

function roleOf({ isOwner, approves, pairedAt, since }) {
  if (since) return t("setup.wroteAt", { time: timeText(since) });
  const how = pairedAt ? t("setup.pairedAt", { time: timeText(pairedAt) }) : "";
  return [isOwner && t("setup.owner"), approves && t("setup.approver"), how].filter(Boolean).join(" · ");
}

/** A list of people, each with a button. Returns its node and the function that fills it. */
function peopleList(id, action, act) {
  const node = element("ul", { id, class: "people" });
  const show = keyedList(node, ({ user }) => user, ({ user }) => {
    const [role, press] = [element("small"), button(t(`setup.${action}`), () => act(user))];
    setLabel(press, t(`setup.${action}User`, { user: nameOf(user) }));
    const who = element("span", {}, element("code", {}, nameOf(user)), role);
    return { node: element("li", {}, who, press), update: (person) => setText(role, roleOf(person)) };
  });
  return { node, show };
}

/**
 * With `pairs`, it starts with a code. `greeting` is what has just happened, and `warnings` what is amiss.
 * `chatLink` opens the bot's chat, for someone who needs no code.
 */
export function openPeople({ name, title, service }, { pairs = false, greeting = "", warnings = [], chatLink = null } = {}) {
  const path = accountPath(name);
  const [news, code] = [noticeNode(), element("div", { class: "pairing" })];
  const [nobody, noStrangers] = [line(t("setup.nobody")), line(t("setup.noStrangers"))];
  const allowed = peopleList("setup-allowed", "revoke", (user) => view.attempt(() => revoke(user)));
  const strangers = peopleList("setup-strangers", "allow", (user) => view.attempt(() => allow(user)));
  const typed = field("user", { label: t("setup.field.user"), class: "mono" });
  const newCode = button(t("setup.makeCode"), () => view.attempt(makeCode));
  const allowTyped = button(t("setup.allow"), () => view.attempt(async () => {
    if (await allow(typed.input.value)) typed.input.value = "";
  }));
  const openChat = chatLink ? element("div", { class: "pairing" }, element("div", {}, linkButton(t("setup.openIn", { service }), chatLink))) : "";
  let known = null; // the users who were last shown

  async function look() {
    const people = await call("GET", `/setup${path}/people`);
    const newcomer = known && people.allowed.find(({ user }) => !known.has(user));
    known = new Set(people.allowed.map(({ user }) => user));
    if (newcomer) showNotice(news, { tone: "good", text: t("setup.hasAccess", { user: nameOf(newcomer.user) }) });
    if (newcomer && code.hasChildNodes()) {
      code.replaceChildren(); // it works only once
      newCode.focus();
    }
    allowed.show(people.allowed);
    strangers.show(people.turnedAway);
    nobody.hidden = people.allowed.length > 0;
    noStrangers.hidden = people.turnedAway.length > 0;
  }

  async function keepLooking() {
    if (!view.isShown()) return;
    await look().catch(() => null); // a button that is pressed says why
    setTimeout(keepLooking, LOOK_EVERY_MS);
  }

  async function makeCode() {
    code.replaceChildren(...codeNodes(await call("POST", `/setup${path}/codes`, {}), service));
  }

  async function allow(user) {
    const asking = { question: t("setup.allowQuestion", { user }), action: t("setup.allow") };
    const isDone = await send("POST", `${path}/people`, { user }, asking);
    await look();
    return isDone;
  }

  async function revoke(user) {
    const asking = { question: t("setup.revokeQuestion", { user: nameOf(user) }), action: t("setup.revoke"), tone: "danger" };
    if (!(await send("POST", `${path}/revocations`, { user }, asking))) return;
    showNotice(news, null);
    await look();
    newCode.focus(); // the pressed button has gone
  }

  typed.pressesOnEnter(allowTyped);
  nobody.hidden = noStrangers.hidden = true;
  showNotice(news, greeting && { tone: "good", text: greeting });
  const view = showDialog({
    title: t("setup.peopleTitle", { name: title }),
    fields: () => [typed],
    body: [
      news, ...warnings.map(warningNode), openChat, code, newCode,
      element("h3", {}, t("setup.withAccess")), nobody, allowed.node,
      element("h3", {}, t("setup.turnedAway")), noStrangers, strangers.node,
      element("div", { class: "allow-typed" }, typed.node, allowTyped),
    ],
  });
  view.attempt(async () => {
    await look();
    if (pairs) await makeCode();
  }).then(keepLooking);
}

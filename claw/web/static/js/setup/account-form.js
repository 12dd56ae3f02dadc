// The form that adds a chat account or changes its credentials. Its fields come from claw's description of each kind.

import { element, setText } from "../dom.js";
import { t } from "../language.js";
import { accountPath, send } from "./api.js";
import { awaitApproval } from "./approval.js";
import { button, field, showDialog } from "./dialog.js";
import { openPeople } from "./people.js";
import { linkButton } from "./qr.js";
import { cancelScan, followScan, startScan } from "./scan.js";

/** An account as the dialogs name it. */
export function titled(name, kind) {
  const own = name.split(":")[1];
  return { name, service: kind.title, title: own ? `${kind.title} · ${own}` : kind.title };
}

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function withLinks(text) {
  const link = (href) => element("a", { href, target: "_blank", rel: "noopener noreferrer" }, href);
  return text.split(/(https:\/\/[\w./-]*[\w/])/).map((part, index) => (index % 2 ? link(part) : part));
}

/** The fields of one kind. A saved credential is never shown, so its field starts empty. */
function kindForm(kind, account) {
  const credentials = kind.credentials.map(({ key, label, hint, isSecret }) => field(key, {
    label: sentence(label), help: account ? t("setup.keepsSaved") : sentence(hint),
    class: "mono", ...(isSecret && { type: "password", autocomplete: "new-password" }),
  }));
  const name = !account && !kind.registers && field("name", { label: t("setup.field.name"), help: t("setup.help.accountName") });
  const server = field("server", {
    label: t("setup.field.server"), value: account?.server || kind.server, class: "mono", inputmode: "url",
    help: account || kind.server ? "" : t("setup.help.findsServer"),
  });
  if (kind.serverSetBy) server.lock(kind.serverSetBy);
  else if (kind.servers.length > 1 && !account) server.suggest(kind.servers.map(({ url, title }) => [url, title]));
  const fields = [...credentials, name, server].filter(Boolean);
  const paragraph = (text) => text && element("p", { class: "field wide" }, element("span", {}, ...withLinks(text)));
  const row = (control) => element("div", { class: "field wide" }, element("div", {}, control));

  /** What the form shows. `other` is the button that changes between scanning and typing. */
  function nodes(other) {
    const create = kind.creationLink && !account && row(linkButton(t("setup.createIn", { service: kind.title }), kind.creationLink));
    const [intro, shown] = form.scans
      ? [t(account ? "setup.scanAgainIntro" : "setup.scanIntro", { service: kind.title }), account ? [] : [name, server]]
      : [account ? kind.registers && t("setup.renewHelp") : kind.howToCreate, fields];
    return [paragraph(intro), create, ...shown.map(({ node }) => node), kind.scans && row(other)].filter(Boolean);
  }

  const toScan = () => (account ? { account: account.name } : { kind: kind.name, name: name.input.value, server: server.input.value });

  function save() {
    const asking = { question: t("setup.addAccountQuestion"), action: t("setup.add") };
    const body = { server: server.isChanged() ? server.input.value : "" };
    if (kind.registers) return send("POST", `/${kind.name}`, body, asking);
    body.credentials = Object.fromEntries(credentials.map((each) => [each.name, each.input.value]));
    if (account) return send("PATCH", accountPath(account.name), body, asking);
    return send("POST", "/accounts", { ...body, kind: kind.name, name: name.input.value }, asking);
  }
  const form = { kind, fields, nodes, save, toScan, scans: kind.scans };
  return form;
}

function showSaved(kind, saved) {
  const { name, bot, isNew = true, needsPairing = true, scanner, chatLink, warnings } = saved;
  const account = titled(name, kind);
  const greeting = [
    t(isNew ? "setup.accountAdded" : "setup.accountRenewed", { bot: bot || account.title }),
    scanner && t("setup.scannerHasAccess", { user: scanner, service: kind.title }),
  ].filter(Boolean).join("\n");
  openPeople(account, { pairs: needsPairing, greeting, warnings, chatLink: scanner && chatLink });
}

/** `account` is null for a new one, which may be of any of the `kinds`. */
export function openAccountForm(account, kinds) {
  // Each kind keeps its own fields, so choosing another and coming back loses nothing.
  const forms = kinds.map((kind) => kindForm(kind, account));
  const options = kinds.map(({ name, title }) => [name, title]);
  const service = field("kind", { label: t("setup.field.kind"), value: kinds[0].name, options });
  const own = element("div", { class: "fields" });
  const chosen = () => forms.find(({ kind }) => kind.name === service.input.value);
  const otherWay = button("", () => {
    chosen().scans = !chosen().scans;
    draw();
    (own.querySelector("input") ?? otherWay).focus();
  });
  let view = null;

  async function finish(kind, saved, shown) {
    if (saved.hasNewOwner) {
      await send("POST", `/${kind.name}/owner`, {}, { question: t("setup.ownerQuestion"), action: t("setup.allow") });
    }
    const isScanned = "scanner" in saved; // then even a renewal has news: whose bot it is, and who may use it
    if ((account && !isScanned) || !saved.isInForce || !shown.isShown()) return shown.close();
    showSaved(kind, saved);
  }

  async function submit(shown) {
    const form = chosen();
    const { kind } = form;
    const [wanted, onSaved] = [form.scans && form.toScan(), (saved, next) => finish(kind, saved, next)];
    const answer = await (wanted ? startScan(wanted) : form.save());
    const onType = () => {
      form.scans = false;
      open();
    };
    if (answer?.name) await finish(kind, answer, shown);
    else if (!shown.isShown()) await (answer?.scan && cancelScan(answer.scan));
    else if (answer?.approval) awaitApproval(kind, answer.approval, onSaved);
    else if (answer?.scan) followScan(kind, wanted, answer, { onSaved, onType });
  }

  function draw() {
    const { kind, scans, nodes } = chosen();
    own.replaceChildren(...nodes(otherWay));
    setText(otherWay, t(scans ? "setup.typeInstead" : "setup.scanInstead"));
    const scanLabel = account ? "setup.scanAgain" : "setup.showQrCode";
    setText(view.save, t(scans ? scanLabel : kind.registers ? "setup.register" : "setup.checkAndSave"));
  }

  function open() {
    view = showDialog({
      title: account ? t("setup.credentialsOf", { name: account.title }) : t("setup.addAccount"),
      body: account ? [own] : [service.node, own],
      fields: () => [...new Set([chosen(), ...forms])].flatMap(({ fields }) => fields), // a refusal is the chosen one's
      action: "",
      submit,
    });
    draw();
  }

  service.input.onchange = draw;
  open();
}

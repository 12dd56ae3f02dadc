// The form that adds a chat account or changes its credentials. Its fields come from claw's description of each kind.

import { element, setText } from "../dom.js";
import { t } from "../language.js";
import { accountPath, send } from "./api.js";
import { awaitApproval } from "./approval.js";
import { field, showDialog } from "./dialog.js";
import { openPeople } from "./people.js";
import { linkButton } from "./qr.js";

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
  const nodes = fields.map(({ node }) => node);
  const intro = account ? kind.registers && t("setup.renewHelp") : kind.howToCreate;
  if (kind.creationLink && !account) {
    const create = linkButton(t("setup.createIn", { service: kind.title }), kind.creationLink);
    nodes.unshift(element("div", { class: "field wide" }, element("div", {}, create)));
  }
  if (intro) nodes.unshift(element("p", { class: "field wide" }, element("span", {}, ...withLinks(intro))));

  function save() {
    const asking = { question: t("setup.addAccountQuestion"), action: t("setup.add") };
    const body = { server: server.isChanged() ? server.input.value : "" };
    if (kind.registers) return send("POST", `/${kind.name}`, body, asking);
    body.credentials = Object.fromEntries(credentials.map((each) => [each.name, each.input.value]));
    if (account) return send("PATCH", accountPath(account.name), body, asking);
    return send("POST", "/accounts", { ...body, kind: kind.name, name: name.input.value }, asking);
  }
  return { kind, fields, nodes, save };
}

/** `account` is null for a new one, which may be of any of the `kinds`. */
export function openAccountForm(account, kinds) {
  // Each kind keeps its own fields, so choosing another and coming back loses nothing.
  const forms = kinds.map((kind) => kindForm(kind, account));
  const options = kinds.map(({ name, title }) => [name, title]);
  const service = field("kind", { label: t("setup.field.kind"), value: kinds[0].name, options });
  const own = element("div", { class: "fields" });
  const chosen = () => forms.find(({ kind }) => kind.name === service.input.value);

  async function finish(kind, saved, view) {
    if (saved.hasNewOwner) {
      await send("POST", `/${kind.name}/owner`, {}, { question: t("setup.ownerQuestion"), action: t("setup.allow") });
    }
    if (account || !saved.isInForce || !view.isShown()) return view.close();
    openPeople(titled(saved.name, kind), { pairs: true, greeting: t("setup.accountAdded", saved), warnings: saved.warnings });
  }

  const view = showDialog({
    title: account ? t("setup.credentialsOf", { name: account.title }) : t("setup.addAccount"),
    body: account ? [own] : [service.node, own],
    fields: () => [...new Set([chosen(), ...forms])].flatMap(({ fields }) => fields), // a refusal is the chosen one's
    action: "",
    async submit() {
      const { kind, save } = chosen();
      const answer = await save();
      if (answer?.approval && view.isShown()) awaitApproval(kind, answer.approval, (saved, next) => finish(kind, saved, next));
      else if (answer?.name) await finish(kind, answer, view);
    },
  });
  service.input.onchange = () => {
    own.replaceChildren(...chosen().nodes);
    setText(view.save, t(chosen().kind.registers ? "setup.register" : "setup.checkAndSave"));
  };
  service.input.onchange();
}

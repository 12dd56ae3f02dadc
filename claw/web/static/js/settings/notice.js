// The outcome of a check or a change: a sentence in the page's language, over the service's own words.

import { element } from "../dom.js";
import { t } from "../language.js";

export const noticeNode = () => element("p", { class: "notice", role: "status" });
export function accountName(account) {
  const [kind, name] = account.split(":");
  return (t(`account.${kind}`) || kind) + (name ? ` · ${name}` : "");
}

/** `notice` is `{look, text, detail}`, or nothing. */
export function showNotice(node, notice) {
  const { look = "", text = "", detail = "" } = notice ?? {};
  node.className = `notice ${look}`;
  if (node.textContent === text + detail) return;
  node.replaceChildren(...(text ? [text] : []), ...(detail ? [element("small", {}, detail)] : []));
}

export function refusalNotice({ message, facts = {} }) {
  if (facts.neededBy) return { look: "bad", text: t("profileNeeded", { account: accountName(facts.neededBy) }) };
  const field = t(`field.${facts.field}`);
  return field ? { look: "bad", text: t("badField", { field }), detail: message } : { look: "bad", text: message };
}

export function checkNotice({ success, message, missing_env: missing }) {
  if (!success) return { look: "bad", text: t("checkFailed"), detail: message };
  if (missing.length) return { look: "warn", text: t("checkMissing", { names: missing.join(", ") }), detail: message };
  return { look: "good", text: t("checkPassed"), detail: message };
}

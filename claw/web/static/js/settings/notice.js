// The outcome of a check or a change: a sentence in the page's language, above claw's own message.

import { element } from "../dom.js";
import { t } from "../language.js";

export const noticeNode = () => element("p", { class: "notice", role: "status" });
export function accountName(account) {
  const [kind, name] = account.split(":");
  return (t(`account.${kind}`) || kind) + (name ? ` · ${name}` : "");
}

/** `notice` is `{tone, text, detail}`, or nothing. */
export function showNotice(node, notice) {
  const { tone = "", text = "", detail = "" } = notice ?? {};
  node.className = `notice ${tone}`;
  if (node.textContent === text + detail) return;
  node.replaceChildren(...(text ? [text] : []), ...(detail ? [element("small", {}, detail)] : []));
}

export function refusalNotice({ message, details = {} }) {
  if (details.neededBy) return { tone: "bad", text: t("profileNeeded", { account: accountName(details.neededBy) }) };
  const field = t(`field.${details.field}`);
  return field ? { tone: "bad", text: t("badField", { field }), detail: message } : { tone: "bad", text: message };
}

export function checkNotice({ success, message, missing_env: missing }) {
  if (!success) return { tone: "bad", text: t("checkFailed"), detail: message };
  if (missing.length) return { tone: "warn", text: t("checkMissing", { names: missing.join(", ") }), detail: message };
  return { tone: "good", text: t("checkPassed"), detail: message };
}

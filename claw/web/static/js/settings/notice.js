// The outcome of a check or a change: a sentence in the page's language, above claw's own message.

import { element } from "../dom.js";
import { language, t } from "../language.js";
import { state } from "../state.js";
import { HIDDEN } from "./fields.js";

export const noticeNode = () => element("p", { class: "notice", role: "status" });

export function accountName(account) {
  const [kind, name] = account.split(":");
  return (t(`account.${kind}`) || kind) + (name ? ` · ${name}` : "");
}

/** Why an account is not connected, in the page's language. */
export const linkTrouble = (account) => state.health.linkTroubles?.[language][account] ?? "";

/** A notice stays after claw is back, so it speaks of no answer in the past tense. */
export const messageOf = ({ status, message }) => (status === 0 ? t("noAnswer") : message);

/** `notice` is `{tone, text, detail}`, or nothing. */
export function showNotice(node, notice) {
  const { tone = "", text = "", detail = "" } = notice ?? {};
  node.className = `notice ${tone}`;
  if (node.textContent === text + detail) return;
  node.replaceChildren(...(text ? [text] : []), ...(detail ? [element("small", {}, detail)] : []));
}

function describeConflict({ field, variable, value }) {
  const label = variable ?? (t(`field.${field}`) || field);
  const parts = [value ?? []].flat().map((each) => (each.hidden ? HIDDEN : t(`${field}.${each}`) || String(each)));
  return parts.join("") ? t("nowIs", { label, value: parts.join(" ") }) : t("nowEmpty", { label });
}

export function refusalNotice(error) {
  const { neededBy, conflicts, field: key, reason = messageOf(error) } = error.details ?? {};
  if (neededBy) return { tone: "bad", text: t("profileNeeded", { account: accountName(neededBy) }) };
  if (conflicts) return { tone: "warn", text: reason, detail: conflicts.map(describeConflict).join("\n") };
  const field = t(`field.${key}`);
  return field ? { tone: "bad", text: t("badField", { field }), detail: reason } : { tone: "bad", text: reason };
}

/** Only a profile that was really started, and gave no cause for doubt, is green. */
export function checkNotice({ success, saved, message, has_warnings: hasWarnings }) {
  const verdict = !success ? "checkFailed" : !saved ? "checkUnsaved" : hasWarnings ? "checkDoubtful" : "checkPassed";
  return { tone: { checkFailed: "bad", checkPassed: "good" }[verdict] ?? "warn", text: t(verdict), detail: message };
}

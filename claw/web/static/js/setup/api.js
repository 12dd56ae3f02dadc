// Changes to projects, accounts and people. claw says which of them need a confirmation, and what they bring.

import { call } from "../api.js";
import { confirmed } from "../confirm.js";
import { messageOf } from "../settings/notice.js";
import { apply } from "../state.js";

const RETRY_MS = 2000;

export const projectPath = (name) => `/projects/${encodeURIComponent(name)}`;
export const accountPath = (name) => `/accounts/${encodeURIComponent(name)}`;

/** Returns claw's answer, or null if it asked for a confirmation and the user declined. */
export async function send(method, path, body, { question, action, tone = "primary" }) {
  let query = "";
  for (;;) {
    try {
      const answer = await call(method, `/setup${path}${query}`, body);
      apply({ type: "settings" });
      return answer;
    } catch (error) {
      if (!error.details?.confirm) throw error;
      if (!(await confirmed(question, error.message.replaceAll("\n", "\n\n"), action, tone))) return null;
      query = `?confirmed=${error.details.confirm}`;
    }
  }
}

/** One request of a long wait. Null if no answer came, since a phone drops requests while it is in another app. */
export function askAgain(path, body) {
  return call("POST", `/setup${path}`, body).catch((error) => {
    if (error.status) throw error;
    return new Promise((resolve) => setTimeout(resolve, RETRY_MS, null));
  });
}

export const errorNotice = (error) => ({ tone: "bad", text: messageOf(error), detail: error.details?.more ?? "" });

// Changes to projects, accounts and people. claw says which of them need a confirmation, and what they bring.

import { call } from "../api.js";
import { confirmed } from "../confirm.js";
import { messageOf } from "../settings/notice.js";
import { apply } from "../state.js";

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

export const errorNotice = (error) => ({ tone: "bad", text: messageOf(error), detail: error.details?.more ?? "" });

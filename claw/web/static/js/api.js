// Calls to the service, with the bearer secret.

import { t } from "./language.js";
import { forget, load } from "./saved.js";

const PATIENCE_MS = 20_000;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. `facts` is the rest of the refusal, such as the field at fault. */
  constructor(message, status, facts = {}) {
    super(message);
    this.facts = facts;
    this.status = status;
  }

  get isFinal() {
    return this.status >= 400 && this.status < 500 && this.status !== 401;
  }
}

/** Returns the response if it is a success. */
export async function request(method, path, { headers, ...options } = {}) {
  const secret = load("secret");
  const response = await fetch(`/api${path}`, {
    method,
    headers: { ...headers, ...(secret && { Authorization: `Bearer ${secret}` }) },
    ...options,
  }).catch(unreachable);
  const { ok, status } = response;
  if (ok) return response;
  const answer = await response.json().catch(() => null);
  if (status === 401 && path !== "/sign-in" && secret === load("secret")) dropSecret();
  throw new ApiError(answer?.detail ?? t("httpError", { status }), status, answer ?? {});
}

export async function call(method, path, body) {
  const response = await request(method, path, {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return response.json().catch(unreachable);
}

function unreachable() {
  throw new ApiError(t("unreachable"), 0);
}

/** Reloading leaves nothing of the chats on the page. */
export function dropSecret() {
  forget("secret");
  location.reload();
}
